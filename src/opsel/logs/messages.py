"""The errors that ExecuTorch's runtime logs, from release 0.7 to 1.6.

A message is a template: its fixed words, with a `{field}` for each value. Most templates stop as
soon as the message is certain, so that a line that was cut short is still recognised.
"""

import re
from functools import cache
from typing import NamedTuple

from opsel.logs.errors import Fault


class Message(NamedTuple):
    """One way in which the runtime words a fault."""

    fault: Fault
    template: str
    tentative: bool = False
    """Other programs may print the same words, so it counts only with a known operator."""


_TEMPLATES = {
    Fault.MISSING_OPERATOR: (
        "Missing operator: [{value}] {tail}",
        "Missing operator: {tail}",
        "kernel '{operator}' not f",
    ),
    Fault.MISSING_COUNT: ("There are {detail} instructions don't have",),
    Fault.DTYPE_NOT_SELECTED: (
        "dtype '{detail}' not selected for operator {tail}",
        "dtype '{detail}' not s",
        "not selected for operator {tail}",
    ),
    Fault.MISSING_DELEGATE: ("Backend {subject} is not reg",),
    Fault.PRUNED_DELEGATE: ("opsel: {subject} was pruned, and lacks",),
    Fault.DELEGATE_UNAVAILABLE: ("Backend {subject} is not avail",),
    Fault.DELEGATE_FAILED: (
        "Init failed for backend {subject}: {code}",
        "CALL_DELEGATE execute failed at instruction {value}: {code}",
        "Failed to load data for backend {tail}",
        "Failed to get compile specs for backend {tail}",
    ),
    Fault.MISSING_SHADER: ("Could not find ShaderInfo with name",),
    Fault.REGISTERED_TWICE: ("Re-registering {operator}, f", "Re-registering {operator}"),
    Fault.REGISTRY_FULL: (
        "The total number of kernels to be registered is larger than the limit {numbers}",
        "The total number of kernels to be",
    ),
    Fault.UNHANDLED_DTYPE: (
        "Unhandled dtype {detail} for {tail}",
        "Unhandled dtype",
        "Unhandled input dtype",
        "Unhandled output dtype",
    ),
    Fault.KERNEL_FAILED: (
        "KernelCall failed at instruction {value}:{value} in operator {operator}: {code}",
        "KernelCall failed at",
    ),
    Fault.OUT_OF_MEMORY: (
        "Memory allocation failed: {value} requested",
        "Failed to allocate temp memory",
        "Failed to allocate {value} array of size",
        "Failed to allocate instruction",
        "Failed to allocate {digits} bytes",
        "Failed to allocate PlatformMemoryAllocator",
        "Failed to allocate MergedDataMap",
        "Malloc failed to allocate",
        "allocate() on zero-capacity allocator",
    ),
    Fault.TEMP_POOL: ("Failed to allocate scratch buffer of {digits} bytes",),
    Fault.PLANNED_MEMORY: (
        "offset_bytes ({value}) + size_bytes ({value}) >= allocator size",
        "HierarchicalAllocator must not be null",
        "HierarchicalAllocator is null",
    ),
    Fault.NO_TEMP_ALLOCATOR: ("No temp allocator provided",),
    Fault.NO_METHOD: ("No method named '{subject}' in program",),
    Fault.DAMAGED_PROGRAM: (
        "Program identifier '{anything}' != expected",
        "Extended header may be corrupt",
        "Verification failed; data may be truncated",
        "File size is too small. Expected file size",
        "Program validation failed",
        "Program data size {value} is too small",
        "Root table offset {value} is invalid",
        "Failed to parse model file",
    ),
    Fault.CUT_FILE: (
        "offset {digits} + size {digits} > file_size_",
        "offset {digits} + size {digits} > size_",
    ),
    Fault.UNSUPPORTED_TENSOR: (
        "Tensor rank too large",
        "Fully dynamic tensor shapes not yet supported",
        "Non-zero storage offset {value} not supported",
        "Invalid or unsupported ScalarType",
    ),
    Fault.NEWER_PROGRAM: ("schema version {value} is newer than the highest",),
    Fault.OLDER_PROGRAM: (
        "PTE file relies on the constant_buffer path",
        "constant_buffer path is disabled",
        "!!DEPRECATED!! This branch is deprecated",
    ),
    Fault.MISALIGNED_PROGRAM: ("Program data {value} must be aligned to",),
    Fault.MISSING_WEIGHTS: (
        "Cannot retrieve external tensor with fqn",
        "named_data_map is null",
        "external_data_map is null",
        "Failed to get metadata for key",
        "not found in named data maps",
    ),
    Fault.WRONG_WEIGHTS: (
        "Scalar type mismatch. Expected",
        "Dim mismatch. Expected",
        "Sizes mismatch. Expected",
        "Dim order mismatch. Expected",
        "Dim order size mismatch. Expected",
    ),
    Fault.WRONG_INPUT: (
        "Input {value} has unexpected scalar type",
        "Input {value} was expected to",
        "Input {value} has not been set",
        "Input index ({value}) must be less than",
        "Invalid number of inputs provided",
        "The length of given input array",
        "does not match method input size",
        "input of method should have the same value",
    ),
    Fault.WRONG_OUTPUT: (
        "Output {value} is memory planned, or is a constant",
        "is smaller then expected tensor size",
        "The given array is not large enough to hold all outputs",
    ),
    Fault.WRONG_SHAPE: (
        "Attempted to resize a static tensor",
        "Attempted to resize a bounded tensor",
        "Attempted to change the tensor rank",
        "Error resizing tensor at input",
    ),
    Fault.WRONG_ORDER: (
        "until method has been initialized",
        "Method already initialized, or previously failed",
        "Inputs can not be set mid execution",
        "Method execution is in progress",
        "Cannot reset until EndOfMethod",
    ),
    Fault.ENDLESS_LOOP: ("Instruction execution limit",),
    # Zephyr, FreeRTOS, ESP-IDF, Android and the C++ libraries print these.
    Fault.STACK_OVERFLOW: ("Stack overflow", "stack overflow", "Stack canary watchpoint"),
    Fault.CRASH: (
        "HardFault",
        "HARD FAULT",
        "USAGE FAULT",
        "BUS FAULT",
        "MPU FAULT",
        "Guru Meditation Error",
        "Segmentation fault",
        "(SIGSEGV)",
        "what(): ",
        "terminate called",
        "terminating due to uncaught exception",
    ),
    Fault.DETAIL: ("arg {value} with type id", "======== Kernels"),
    Fault.CHECK_FAILED: ("Check failed ({anything}):",),
    Fault.CODE: (
        "Kernel registration failed with error {code}",
        "of method {value} failed with status {code}",
    ),
    Fault.ASSERTION: (
        "In function {anything}(), assert failed ({anything}): ",
        "In function {anything}(), assert failed",
    ),
    Fault.OTHER: (
        "{level} {time}executorch:{place}] ",
        "{level} {time}executorch:{cut}",
        "{level}{logcat} ExecuTorch{process}: ",
    ),
}
MESSAGES = (
    *(Message(fault, text) for fault, texts in _TEMPLATES.items() for text in texts),
    # A serial line drops characters, and a ring buffer starts in mid-line.
    Message(Fault.MISSING_OPERATOR, "kernel '{tail}", tentative=True),
    Message(Fault.MISSING_OPERATOR, "[{digits}] {tail}", tentative=True),
)
"""Where two overlap, the earlier one wins."""
OF_THE_REGISTRY = ("kernel '{operator}' not f", "kernel '{tail}")

_FIELDS = {
    "value": r"[\w\n-]{1,40}",
    "digits": r"[\d\n]{1,12}",
    "detail": r"(?P<detail>[\w\n-]{1,40}?)",
    "subject": r"(?P<subject>[\w.:\n-]{0,300}?\w)",
    "operator": r"(?P<subject>[\w\n]{1,256}:\n?:[\w.\n]{1,300})",
    # The last value of a message has no mark at its end, so it may go on in the next line.
    "tail": r"(?=(?P<tail>[\w.:()\n]{0,600}))",
    "numbers": r"(?P<detail>[\d\n]{1,12}\.[^.]{1,120}\.)",
    "code": r"(?P<code>(?:0\n?x\n?)?\d(?:\n?\d)?)",
    "anything": r"[\s\S]{1,250}?",
    "level": r"(?<!\w)[EF]",
    "time": r"(?:[\d:.\n]{1,30} ?)?\[?\n?",
    "place": r"(?P<place>[\w.: ()\n]{1,160})",
    "cut": r"[\w.: ()]{0,160}\Z",
    "logcat": r"/?",
    "process": r"(?: ?\( ?\d+\))? ?",
}


def anchor(template: str) -> str:
    """Return the longest fixed part of `template` without spaces, to rule it out cheaply."""
    return max(re.split(r"\{\w+\}", template.replace(" ", "")), key=len)


@cache
def pattern(template: str) -> re.Pattern[str]:
    """Compile `template` so that a line may break between any two of its characters."""
    parts = []
    for field, char in re.findall(r"\{(\w+)\}|(.)", template):
        if field:
            parts.append(_FIELDS[field])
        else:
            parts.append("[ \n]?" if char == " " else re.escape(char) + "\n?")
    # The match ends on the message's own last line, unless the template ends in a space.
    return re.compile("".join(parts).removesuffix("\n?"), re.ASCII)
