"""The members of a static library, in the GNU, BSD and Windows forms of `ar`."""

from collections.abc import Iterator
from typing import NamedTuple

from opsel.binary.damage import damaged, part_of
from opsel.errors import OpselError
from opsel.files.chunks import release

MOST_MEMBERS = 100_000
"""The members of one static library or zip archive."""

_WHAT = "static library"
_THIN = b"!<thin>\n"
_HEADER_BYTES = 60
_NAME, _SIZE, _END = slice(0, 16), slice(48, 58), slice(58, 60)
_LONG_NAMES = b"//"
_GNU_INDEXES = {b"/": 4, b"/SYM64/": 8}
_OTHER_INDEXES = (b"__.SYMDEF", b"/<")
_LONGEST_NAME = 4096


class Member(NamedTuple):
    """An object file in a static library."""

    name: str
    data: memoryview | None
    """`None` in a thin archive, where `name` is a path from the archive's folder."""


def ar_members(data: memoryview, where: str) -> Iterator[Member]:
    """Yield each member but the symbol index and the table of names."""
    thin = bytes(data[: len(_THIN)]) == _THIN
    long_names, at, count = data[:0], len(_THIN), 0
    while at < len(data):
        count += 1
        require_few_members(count, where)
        release(data)
        header = bytes(part_of(data, at, _HEADER_BYTES, _WHAT, where))
        name, size = header[_NAME].rstrip(), header[_SIZE].strip()
        if header[_END] != b"`\n" or not size.isdigit():
            raise damaged(_WHAT, f"no member starts at byte {at:,}", where)
        elsewhere = thin and name != _LONG_NAMES and name not in _GNU_INDEXES
        contents = part_of(data, at + _HEADER_BYTES, 0 if elsewhere else int(size), _WHAT, where)
        at += _HEADER_BYTES + len(contents) + len(contents) % 2
        if name == _LONG_NAMES:
            long_names = contents
        elif name in _GNU_INDEXES:
            # Windows has a second index of this name, in another layout.
            if count == 1:
                _require_indexed_members(data, contents, _GNU_INDEXES[name], where)
        else:
            name, contents = _named(name, contents, long_names)
            if not name.startswith(_OTHER_INDEXES):
                yield Member(name.decode("utf-8", "replace"), None if elsewhere else contents)


def require_few_members(count: int, where: str) -> None:
    """Refuse an archive that has more than `MOST_MEMBERS` members."""
    if count > MOST_MEMBERS:
        raise OpselError(
            f"the archive has over the limit of {MOST_MEMBERS:,} members",
            where=where,
            hint="Pass the libraries or the program that it holds.",
        )


def _require_indexed_members(data: memoryview, index: memoryview, width: int, where: str) -> None:
    """Refuse a library that is cut between two members, so that its index points past the end."""
    count = int.from_bytes(index[:width], "big")
    last = int.from_bytes(index[count * width : (count + 1) * width], "big")
    if count:
        part_of(data, last, _HEADER_BYTES, _WHAT, where)


def _named(name: bytes, contents: memoryview, long_names: memoryview) -> tuple[bytes, memoryview]:
    """Return a member's full name and its own bytes. BSD puts a long name before those."""
    if name.startswith(b"#1/") and name[3:].isdigit():
        size = int(name[3:])
        return bytes(contents[: min(size, _LONGEST_NAME)]).rstrip(b"\0"), contents[size:]
    if name.startswith(b"/") and name[1:].isdigit():
        start = int(name[1:])
        name = bytes(long_names[start : start + _LONGEST_NAME]).split(b"\n")[0].split(b"\0")[0]
    return name.removesuffix(b"/"), contents
