"""Finds the errors that follow from an earlier one, as `0x14` does from `Missing operator`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opsel.logs.errors import ErrorCode, Fault, LoggedError

# The runtime goes on after these, so other errors may stand between one and its code.
_FROM_ANY_EARLIER = {
    ErrorCode.OperatorMissing: Fault.MISSING_OPERATOR,
    ErrorCode.NotFound: Fault.MISSING_DELEGATE,
}
_FAIL_A_DELEGATE = (Fault.CUT_FILE, Fault.TEMP_POOL, Fault.PRUNED_DELEGATE)
_RETURNED_AFTER = {
    Fault.PRUNED_DELEGATE: (ErrorCode.OperatorMissing,),
    Fault.TEMP_POOL: (ErrorCode.MemoryAllocationFailed,),
    Fault.CUT_FILE: (ErrorCode.InvalidArgument, ErrorCode.InvalidProgram),
    Fault.OUT_OF_MEMORY: (ErrorCode.MemoryAllocationFailed,),
    Fault.PLANNED_MEMORY: (ErrorCode.MemoryAllocationFailed,),
    Fault.NO_TEMP_ALLOCATOR: (ErrorCode.NotFound,),
    Fault.NO_METHOD: (ErrorCode.InvalidArgument,),
    Fault.DAMAGED_PROGRAM: (ErrorCode.InvalidProgram,),
    Fault.UNSUPPORTED_TENSOR: (ErrorCode.InvalidProgram, ErrorCode.NotSupported),
    Fault.MISALIGNED_PROGRAM: (ErrorCode.InvalidArgument,),
    Fault.MISSING_WEIGHTS: (ErrorCode.InvalidState, ErrorCode.InvalidExternalData),
    Fault.WRONG_WEIGHTS: (ErrorCode.InvalidExternalData,),
    Fault.WRONG_INPUT: (ErrorCode.InvalidArgument,),
    Fault.WRONG_SHAPE: (ErrorCode.NotSupported,),
}


def causes(errors: Sequence[LoggedError]) -> Iterator[LoggedError | None]:
    """Yield, for each error, the earlier one of its log that it only repeats, or None."""
    for _, of_one_log in groupby(errors, key=lambda error: error.log):
        latest: dict[Fault, LoggedError] = {}
        previous = None
        for error in of_one_log:
            cause = _cause(error, previous, latest)
            yield cause
            latest[error.fault] = error
            previous = cause or error


def _cause(
    error: LoggedError, previous: LoggedError | None, latest: dict[Fault, LoggedError]
) -> LoggedError | None:
    if error.fault is Fault.MISSING_COUNT:
        return latest.get(Fault.MISSING_OPERATOR)
    if error.fault is Fault.DELEGATE_FAILED and previous and previous.fault in _FAIL_A_DELEGATE:
        return previous
    if error.fault is not Fault.CODE or not error.code:
        return None
    if previous and previous.fault is not Fault.CODE:
        returned = (previous.code, *_RETURNED_AFTER.get(previous.fault, ()))
        if error.code in returned:
            return previous
    return latest.get(_FROM_ANY_EARLIER[error.code]) if error.code in _FROM_ANY_EARLIER else None
