"""What an error in a device's log is made of: its fault, its code and its subject."""

from enum import Enum, IntEnum
from typing import NamedTuple


class ErrorCode(IntEnum):
    """`executorch::runtime::Error`, without `Ok`."""

    Internal = 0x01
    InvalidState = 0x02
    EndOfMethod = 0x03
    AlreadyLoaded = 0x04
    NotSupported = 0x10
    NotImplemented = 0x11
    InvalidArgument = 0x12
    InvalidType = 0x13
    OperatorMissing = 0x14
    RegistrationExceedingMaxKernels = 0x15
    RegistrationAlreadyRegistered = 0x16
    NotFound = 0x20
    MemoryAllocationFailed = 0x21
    AccessFailed = 0x22
    InvalidProgram = 0x23
    InvalidExternalData = 0x24
    OutOfResources = 0x25
    DelegateInvalidCompatibility = 0x30
    DelegateMemoryAllocationFailed = 0x31
    DelegateInvalidHandle = 0x32


class Fault(str, Enum):
    """What went wrong. Several messages can report one fault."""

    MISSING_OPERATOR = "missing_operator"
    MISSING_COUNT = "missing_count"
    DTYPE_NOT_SELECTED = "dtype_not_selected"
    MISSING_DELEGATE = "missing_delegate"
    PRUNED_DELEGATE = "pruned_delegate"
    DELEGATE_UNAVAILABLE = "delegate_unavailable"
    DELEGATE_FAILED = "delegate_failed"
    MISSING_SHADER = "missing_shader"
    REGISTERED_TWICE = "registered_twice"
    REGISTRY_FULL = "registry_full"
    UNHANDLED_DTYPE = "unhandled_dtype"
    KERNEL_FAILED = "kernel_failed"
    CHECK_FAILED = "check_failed"
    OUT_OF_MEMORY = "out_of_memory"
    TEMP_POOL = "temp_pool"
    PLANNED_MEMORY = "planned_memory"
    NO_TEMP_ALLOCATOR = "no_temp_allocator"
    NO_METHOD = "no_method"
    DAMAGED_PROGRAM = "damaged_program"
    CUT_FILE = "cut_file"
    UNSUPPORTED_TENSOR = "unsupported_tensor"
    NEWER_PROGRAM = "newer_program"
    OLDER_PROGRAM = "older_program"
    MISALIGNED_PROGRAM = "misaligned_program"
    MISSING_WEIGHTS = "missing_weights"
    WRONG_WEIGHTS = "wrong_weights"
    WRONG_INPUT = "wrong_input"
    WRONG_OUTPUT = "wrong_output"
    WRONG_SHAPE = "wrong_shape"
    WRONG_ORDER = "wrong_order"
    ENDLESS_LOOP = "endless_loop"
    STACK_OVERFLOW = "stack_overflow"
    CRASH = "crash"
    ASSERTION = "assertion"
    CODE = "code"
    OTHER = "other"
    DETAIL = "detail"
    """A line that only adds to the error above it."""


class Certainty(IntEnum):
    """How sure it is that a name was read whole."""

    CUT = 0
    DOUBTFUL = 1
    LIKELY = 2
    KNOWN = 3


class LoggedError(NamedTuple):
    """One error in a log."""

    fault: Fault
    line: int
    last_line: int
    text: str
    subject: str = ""
    """The operator, switch tag, delegate or method that the message names."""
    certainty: Certainty = Certainty.KNOWN
    detail: str = ""
    """The dtype or the counts that the message gives. For `Fault.OTHER`, its source line."""
    code: ErrorCode | None = None
    of_the_registry: bool = False
    """True for `kernel 'NAME' not found`, which the method's `Missing operator` line repeats."""
    log: str = ""
    """The selector that the log was loaded as."""
    operators: tuple[str, ...] = ()
    """The operators that were selected for it."""

    @property
    def hides_its_operator(self) -> bool:
        """Whether it shows that the selection lacks something, but not what."""
        is_code = self.fault is Fault.CODE and self.code is ErrorCode.OperatorMissing
        is_dtype = self.fault is Fault.DTYPE_NOT_SELECTED and not self.operators
        return is_code or is_dtype or self.fault is Fault.MISSING_COUNT

    @property
    def needs_its_delegate(self) -> bool:
        """Whether selecting all of the delegate `subject` mends it."""
        return self.fault in (Fault.MISSING_DELEGATE, Fault.PRUNED_DELEGATE)

    @property
    def where(self) -> str:
        return f"{self.log}:{self.line}"
