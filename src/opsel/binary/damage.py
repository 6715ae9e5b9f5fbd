"""The errors for a binary that is cut short or damaged."""

from opsel.errors import OpselError


def part_of(data: memoryview, offset: int, size: int, what: str, where: str) -> memoryview:
    """Return the bytes that a header points to. `what` names the format, for the error."""
    if offset + size > len(data):
        detail = f"it has {len(data):,} bytes, and needs at least {offset + size:,}"
        raise damaged(what, detail, where, "cut short (truncated) or damaged")
    return data[offset : offset + size]


def damaged(what: str, detail: str, where: str, state: str = "damaged") -> OpselError:
    """Return the error for a file that breaks the rules of its format."""
    hint = "Copy or build it again."
    return OpselError(f"the {what} is {state}: {detail}", where=where, hint=hint)
