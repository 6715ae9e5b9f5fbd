"""Finds the pointers and the instructions that refer to an address."""

import re
from array import array
from collections.abc import Iterator, Set

from opsel.binary.image import Image, windows
from opsel.binary.instructions import LITERAL, POOL_REACH, Reference, decoders_for
from opsel.errors import OpselError

MOST_REFERENCES = 100_000
"""The most places that one search may find."""

# `ff 25 ca 2f 00 00` is `jmp [rip + 0x2fca]`. ENDBR64 and a BND prefix may come first.
_X86_STUB = re.compile(rb"(?s)(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)")
# `90 00 00 90 11 06 40 f9` is `adrp x16, ...; ldr x17, [x16, #8]`. BTI may come first.
_ARM64_STUB = re.compile(
    rb"(?s)(?:\x5f\x24\x03\xd5)?([\x10\x30\x50\x70\x90\xb0\xd0\xf0]..[\x90\xb0\xd0\xf0]\x11..\xf9)"
)


def pointers_to(image: Image, targets: Set[int]) -> dict[int, int]:
    """Return the target of each aligned pointer to one of `targets`, by the pointer's address."""
    by_low_half = {target & 0xFFFFFFFF: target for target in targets}
    skipped = 0 if image.byte_order == "<" else image.pointer_size - 4
    found: dict[int, int] = {}
    for address, data, _ in image.regions if targets else ():
        first = -address % 4
        for start, window in windows(data[first:]):
            words = array("I", window[: len(window) // 4 * 4])
            if image.byte_order == ">":
                words.byteswap()
            if hits := by_low_half.keys() & words:
                at = address + first + start - skipped
                found |= {at + 4 * n: by_low_half[w] for n, w in enumerate(words) if w in hits}
                _require_few(len(found), image)
    return found


def instructions_to(image: Image, targets: Set[int]) -> list[Reference]:
    """Return the instructions that compute or load one of `targets`, in order."""
    found: set[Reference] = set()
    for address, data, executable in image.regions if targets else ():
        for start, code in windows(data, 2 * POOL_REACH) if executable else ():
            found.update(r for r in decode(image, code, address + start) if r[1] in targets)
            _require_few(len(found), image)
    return sorted(found)


def decode(image: Image, code: bytes, address: int) -> Iterator[Reference]:
    """Yield all that `code` refers to. On a processor with no decoder, yield its aligned words."""
    decoders = decoders_for(image)
    for decoder in decoders:
        yield from decoder(code, address)
    if not decoders:
        first, size = address + -address % image.pointer_size, image.pointer_size
        for number, word in enumerate(image.words(first, len(code) // size)):
            yield first + number * size, word, LITERAL


def stub_slots(image: Image) -> Iterator[tuple[int, int]]:
    """Yield the address of each stub in the PLT, and of the slot that it jumps through."""
    for section in image.elf.sections if image.elf else ():
        code = bytes(image.read(section.address, section.size * section.name.startswith(".plt")))
        for match in _X86_STUB.finditer(code) if image.machine == "x86_64" else ():
            distance = int.from_bytes(match[1], "little", signed=True)
            yield section.address + match.start(), section.address + match.end() + distance
        for match in _ARM64_STUB.finditer(code) if image.machine == "arm64" else ():
            for _, slot, _ in decode(image, match[1], section.address + match.start(1)):
                yield section.address + match.start(), slot


def _require_few(count: int, image: Image) -> None:
    if count > MOST_REFERENCES:
        problem = f"over the limit of {MOST_REFERENCES:,} places refer to the same names"
        raise OpselError(problem, where=image.where)
