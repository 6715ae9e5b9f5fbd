"""The cause and the fix of each device error that is the same whatever was selected."""

from opsel.logs.errors import ErrorCode, Fault

Advice = tuple[str, str]

LINK_WHOLE = (
    "Link the library whole: -Wl,--whole-archive LIB -Wl,--no-whole-archive with GNU ld and lld, "
    "-Wl,-force_load,LIB with Apple's ld, /WHOLEARCHIVE:LIB with MSVC."
)
_LOGGING = "Build with -DEXECUTORCH_ENABLE_LOGGING=ON, and the runtime says more."
_SIZES = "`opsel size MODEL` gives the sizes of the planned buffers and of the method pool."
_ASK_THE_KERNEL = "`opsel check MODEL` names the calls that a kernel is known to refuse."

OF_FAULTS: dict[Fault, Advice] = {
    Fault.MISSING_COUNT: (
        "Some operators have no kernel, and the lines that name them are not in this log.",
        "Select the model itself, or run `opsel check MODEL --against BUILD`.",
    ),
    Fault.PRUNED_DELEGATE: (
        "PRUNE_DELEGATES pruned the delegate for other models, which do not have that node, or "
        "not in that datatype.",
        "Select the model itself, and build again. `opsel check MODEL --against BUILD` lists every "
        "node that it lacks.",
    ),
    Fault.DELEGATE_UNAVAILABLE: (
        "The delegate is linked, but this device lacks its hardware, driver or system version.",
        "Run on a device that has it, or export the model without that delegate.",
    ),
    Fault.DELEGATE_FAILED: (
        "The delegate is linked, and it failed on its part of the model.",
        "Export with the ExecuTorch release, and for the chip, that the runtime was built for. "
        "The delegate's own lines above say more.",
    ),
    Fault.MISSING_SHADER: (
        "The Vulkan delegate has no shader of that name, which spells the operator, the dtype and "
        "the storage. The export gave it a call that it cannot run.",
        "Export with the runtime's release. If that does not help, cast the tensor, or keep the "
        "operator on the CPU with VulkanPartitioner(operator_blocklist=[...]).",
    ),
    Fault.REGISTERED_TWICE: (
        "The operator is registered twice: two of the linked libraries have it.",
        "Link one registration library in place of the full one, or generate with "
        "--kernels A --kernels B so that each gets its own share. Name a library that "
        "registers everything with --linked-whole.",
    ),
    Fault.REGISTRY_FULL: (
        "The registry has too few slots: more kernels are linked than it was sized for.",
        "Declare the other kernels with --linked-whole LIBRARY or --extra-slots N, and rebuild "
        "the runtime. If MAX_KERNEL_NUM is set by hand, raise it.",
    ),
    Fault.UNHANDLED_DTYPE: (
        "The kernel has no code for that dtype, even unpruned.",
        "Cast the tensor at export, or use a kernel library that has the dtype. " + _ASK_THE_KERNEL,
    ),
    Fault.KERNEL_FAILED: (
        "The kernel is registered, and it refused its arguments.",
        f"The line before it names the dtype, shape or layout. {_ASK_THE_KERNEL}",
    ),
    Fault.CHECK_FAILED: (
        "A kernel or the runtime refused a dtype, a shape or a dim order.",
        f"Change the call or the input so that the condition holds. {_ASK_THE_KERNEL}",
    ),
    Fault.OUT_OF_MEMORY: (
        "The method allocator or the temp allocator ran out of memory.",
        f"Give it a larger pool. {_SIZES}",
    ),
    Fault.TEMP_POOL: (
        "The temp pool is smaller than the scratch memory that the delegate needs.",
        "Give the temp allocator at least that many bytes, and 16 for alignment. "
        "`opsel size MODEL` gives the size.",
    ),
    Fault.PLANNED_MEMORY: (
        "The planned buffers are missing, or smaller than this model's memory plan.",
        f"Size each by MethodMeta::memory_planned_buffer_size. {_SIZES}",
    ),
    Fault.NO_TEMP_ALLOCATOR: (
        "A kernel or a delegate needs scratch memory, and has no allocator for it.",
        "Pass a temp allocator to the MemoryManager.",
    ),
    Fault.NO_METHOD: (
        "The program has no method of that name.",
        "`opsel size MODEL` lists the methods. The default is `forward`.",
    ),
    Fault.DAMAGED_PROGRAM: (
        "The bytes on the device are not a whole .pte: cut short, misplaced or another file.",
        "Compare their address, length and checksum with the file's. A .bpte must be unpacked "
        "with get_program_data first.",
    ),
    Fault.CUT_FILE: (
        "The .pte or .ptd on the device is cut short: its data ends before its own tables say.",
        "Copy it again, and compare its length with the original's. For a model in memory, check "
        "the length that the data loader is given.",
    ),
    Fault.UNSUPPORTED_TENSOR: (
        "The model has a tensor that this runtime cannot hold: its rank is over 16, its size has "
        "no bound, or its dtype is newer than the runtime.",
        "Reshape it or bound its dynamic sizes at export, and export with the runtime's release.",
    ),
    Fault.NEWER_PROGRAM: (
        "A newer ExecuTorch than the runtime's exported the file.",
        "Export with the runtime's release, or update the runtime.",
    ),
    Fault.OLDER_PROGRAM: (
        "The program stores its constants in the way of releases before 0.7.",
        "Export the model again with the runtime's release.",
    ),
    Fault.MISALIGNED_PROGRAM: (
        "The program's bytes do not start at an aligned address.",
        "Declare the array with alignas(16), or put .balign 16 before .incbin.",
    ),
    Fault.MISSING_WEIGHTS: (
        "The model keeps its weights in a .ptd file, which was not loaded or lacks a tensor.",
        "Pass the .ptd of the same export as the method's data map.",
    ),
    Fault.WRONG_WEIGHTS: (
        "A tensor in the .ptd file has another dtype or shape than the model expects.",
        "Ship the .pte and the .ptd of one export together.",
    ),
    Fault.WRONG_INPUT: (
        "The inputs differ from those of the export in number, type, dtype or constant value.",
        "Set every input as MethodMeta describes it, or export with the inputs that you have.",
    ),
    Fault.WRONG_OUTPUT: (
        "The buffer or the array that was given for an output is too small, or is not wanted.",
        "Size it by MethodMeta. To use your own buffer, export with alloc_graph_output=False.",
    ),
    Fault.WRONG_SHAPE: (
        "A tensor's shape is outside what the export allows.",
        "Pass the exported shape, or export with dynamic_shapes and a large enough bound.",
    ),
    Fault.WRONG_ORDER: (
        "The method was used before it had loaded, after it had failed, or while it ran.",
        "Check the result of load_method, and use a method from one thread at a time.",
    ),
    Fault.ENDLESS_LOOP: (
        "The method ran more instructions than the runtime allows, as an endless loop would.",
        "Check the loop's condition. The message names the setting that raises the limit.",
    ),
    Fault.STACK_OVERFLOW: (
        "The thread ran out of stack.",
        "Enlarge the stack of the thread that runs the model (on Zephyr, CONFIG_MAIN_STACK_SIZE), "
        "and make the pools static, not local arrays.",
    ),
    Fault.CRASH: (
        "The program crashed, and ExecuTorch logged no error before that.",
        "Check the stack's size, the model's alignment, and that each result is tested before it "
        f"is used. {_LOGGING}",
    ),
    Fault.ASSERTION: (
        "A condition that the runtime or the application requires was false, so it aborted.",
        "The errors before it, if any, are the cause. Otherwise read the function that it names.",
    ),
    Fault.OTHER: (
        "ExecuTorch logged an error that opsel does not know. It is no missing operator or dtype "
        "in any form that opsel knows, unless the line was cut.",
        "Read the source line that the log names. `opsel check MODEL --against BUILD` rules out "
        "the selection.",
    ),
}

OF_CODES: dict[ErrorCode, Advice] = {
    ErrorCode.Internal: ("The runtime or a delegate failed inside.", _LOGGING),
    ErrorCode.InvalidState: OF_FAULTS[Fault.WRONG_ORDER],
    ErrorCode.EndOfMethod: (
        "step() has run the method's last instruction. This is no fault.",
        "Call reset_execution() before the next run.",
    ),
    ErrorCode.AlreadyLoaded: ("Something was loaded a second time.", "Load it once."),
    ErrorCode.NotSupported: (
        "The runtime does not support something, most often an input shape that was not exported.",
        OF_FAULTS[Fault.WRONG_SHAPE][1],
    ),
    ErrorCode.NotImplemented: (
        "This release or this data loader does not implement the call.",
        f"Update the runtime. {_LOGGING}",
    ),
    ErrorCode.InvalidArgument: (
        "A kernel refused a dtype, a shape or a dim order, or an input differs from the export's.",
        f"{_ASK_THE_KERNEL} {_LOGGING}",
    ),
    ErrorCode.InvalidType: (
        "A value is of another type than expected, such as a scalar in place of a tensor.",
        OF_FAULTS[Fault.WRONG_INPUT][1],
    ),
    ErrorCode.OperatorMissing: (
        "A missing operator: it was not selected, or the linker dropped its registration. "
        "The code does not say which operator.",
        "Select the model itself. `opsel check MODEL --against BUILD` names the operator, and "
        "tells the two causes apart.",
    ),
    ErrorCode.RegistrationExceedingMaxKernels: OF_FAULTS[Fault.REGISTRY_FULL],
    ErrorCode.RegistrationAlreadyRegistered: (
        "An operator is registered twice: two of the linked libraries have it.",
        OF_FAULTS[Fault.REGISTERED_TWICE][1],
    ),
    ErrorCode.NotFound: (
        "Most often a delegate's backend is not registered, since its library is not linked. "
        "A missing temp allocator or named weight gives the same code.",
        f"`opsel check MODEL` names each delegate's CMake target. {LINK_WHOLE}",
    ),
    ErrorCode.MemoryAllocationFailed: (
        "An allocator's pool or a planned buffer has too little memory.",
        f"Make it larger. {_SIZES}",
    ),
    ErrorCode.AccessFailed: (
        "A file could not be opened, mapped or read.",
        "Check the path and its permissions. An Android asset must be copied to a file first.",
    ),
    ErrorCode.InvalidProgram: (
        "The program is damaged or of another release, or has a tensor that the runtime cannot "
        "hold, such as one of rank 17.",
        "`opsel check MODEL` reads the file. If it passes, compare the bytes on the device.",
    ),
    ErrorCode.InvalidExternalData: (
        "The weights file (.ptd) is missing, or belongs to another export.",
        OF_FAULTS[Fault.MISSING_WEIGHTS][1],
    ),
    ErrorCode.OutOfResources: (
        "The runtime or a delegate ran out of something other than pool memory.",
        f"Unload other models. {_LOGGING}",
    ),
    ErrorCode.DelegateInvalidCompatibility: (
        "The delegate's data was compiled for another version or chip.",
        "Export for this chip, with the runtime's release of ExecuTorch and of the delegate's SDK.",
    ),
    ErrorCode.DelegateMemoryAllocationFailed: (
        "A delegate could not allocate its memory.",
        "Enlarge the method and temp allocators, and the delegate's own arena.",
    ),
    ErrorCode.DelegateInvalidHandle: (
        "A delegate was called after it had failed to start, or had been destroyed.",
        "Check the result of load_method, and keep the program alive while the method runs.",
    ),
}

OF_SOURCE_FILES: dict[str, Advice] = {
    r"op_\w+|\w+_util": OF_FAULTS[Fault.CHECK_FAILED],
    r"\w+_data_loader": OF_CODES[ErrorCode.AccessFailed],
    r"program|program_validation|tensor_parser\w*": OF_CODES[ErrorCode.InvalidProgram],
    r"inputs(?:_portable)?": (
        "The example runner cannot make an input of this dtype. The model did not run.",
        "Give the runner input files, or set the inputs in your own code.",
    ),
}
"""For a message that opsel does not know, by a pattern for the stem of the file that logged it."""
