"""The instructions with which compilers load a string's address, for each processor.

Nothing is disassembled. Each finder looks for a few byte patterns, and keeps those that give
exactly one of the target addresses.
"""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator

REACH = 4096
"""The farthest that the parts of one reference lie apart: an Arm load reaches 4 KB."""

Found = Iterator[tuple[int, int]]
"""The offset in the code, and the target, of each reference."""
Finder = Callable[[bytes, int, Collection[int]], Found]
"""Takes code, its address and the targets."""

_RISCV_LUI, _RISCV_ADDI = 0x37, 0x13


def _x86_64(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `lea register, [rip + distance]`."""
    for match in re.finditer(rb"(?s)\x8d(?=[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....))", code):
        target = address + match.end(1) + _little(match[1])
        if target in targets:
            yield match.start(), target


def _x86(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `lea register, [table + distance]`, with which -fPIC counts from the offset table."""
    # Code gets the table's address by adding a constant to the return address of a call.
    setups = re.finditer(rb"(?s)\xe8....([\x58-\x5f]?)(?:\x81[\xc0-\xc7]|\x05)(....)", code)
    tables = Counter(address + setup.start(1) + _little(setup[2]) for setup in setups)
    for table, _ in tables.most_common(1):
        for match in re.finditer(rb"(?s)\x8d(?=[\x80-\xbf](....))", code):
            if (target := table + _little(match[1])) in targets:
                yield match.start(), target


def _arm64(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `adr`, and `adrp` for the page with an `add` for the rest."""
    pages: dict[int, int] = {}
    for match in re.finditer(rb"[\x10\x30\x50\x70\x90\xb0\xd0\xf0\x91]", code[3::4]):
        at = 4 * match.start()
        (word,) = struct.unpack_from("<I", code, at)
        distance = sign_extended((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)
        if word >> 24 == 0x91:
            target = pages.get(word >> 5 & 31, -1 << 32) + (word >> 10 & 0x3FFF)
        elif word >> 31:
            pages[word & 31] = ((address + at >> 12) + distance) << 12
            continue
        else:
            target = address + at + distance
        if target in targets:
            yield at, target


def _arm_relative(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `add register, pc`, with the distance in a literal pool after it, as -fPIC gives."""
    ordered = sorted(targets)
    first = -address % 4
    words = code[first : first + (len(code) - first) // 4 * 4]
    for number, (distance,) in enumerate(struct.iter_unpack("<i", words)):
        pool = first + 4 * number
        farthest = address + pool + distance + 4
        if ordered[0] <= farthest < ordered[-1] + REACH:
            for target in ordered[bisect_left(ordered, farthest - REACH) :]:
                counter = target - distance - address
                if counter > pool + 4:
                    break
                if (at := _adding_instruction(code, counter)) is not None:
                    yield at, target


def _adding_instruction(code: bytes, counter: int) -> int | None:
    """The program counter reads 4 bytes ahead in Thumb code, and 8 in Arm code."""
    thumb, arm = counter - 4, counter - 8
    if thumb >= 0 and thumb % 2 == 0 and code[thumb + 1] == 0x44 and code[thumb] & 0x78 == 0x78:
        return thumb
    return arm if arm >= 0 and code[arm + 2 : arm + 4] == b"\x8f\xe0" else None


def _thumb_halves(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `movw` with the low half and `movt` with the high half, as clang gives."""
    low_halves: dict[int, int] = {}
    for match in re.finditer(rb"(?s)(?=[\x40-\x4f\xc0-\xcf][\xf2\xf6].[\0-\x7f])", code):
        if (address + match.start()) % 2:
            continue
        first, second = struct.unpack_from("<HH", code, match.start())
        half = (first & 15) << 12 | (first >> 10 & 1) << 11 | (second >> 12) << 8 | second & 0xFF
        register = second >> 8 & 15
        if not first & 0x80:
            low_halves[register] = half
        elif (target := half << 16 | low_halves.get(register, -1)) in targets:
            yield match.start(), target


def _arm_halves(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `movw` and `movt` in Arm code."""
    low_halves: dict[int, int] = {}
    for match in re.finditer(rb"\xe3", code[3::4]):
        (word,) = struct.unpack_from("<I", code, 4 * match.start())
        half, register = (word >> 16 & 15) << 12 | word & 0xFFF, word >> 12 & 15
        if word >> 20 == 0xE30:
            low_halves[register] = half
        elif (
            word >> 20 == 0xE34 and (target := half << 16 | low_halves.get(register, -1)) in targets
        ):
            yield 4 * match.start(), target


def _riscv(code: bytes, address: int, targets: Collection[int]) -> Found:
    """Find `lui` or `auipc` for the upper bits, with an `addi` for the rest."""
    uppers: dict[int, int] = {}
    for match in re.finditer(rb"[\x13\x93\x17\x97\x37\xb7]", code[:-3:2]):
        at = 2 * match.start()
        (word,) = struct.unpack_from("<I", code, at)
        if word & 0x7F == _RISCV_LUI:
            uppers[word >> 7 & 31] = word & ~0xFFF
        elif word & 0x7F != _RISCV_ADDI:
            uppers[word >> 7 & 31] = address + at + sign_extended(word & ~0xFFF, 32)
        elif not word >> 12 & 7:
            target = uppers.get(word >> 15 & 31, -1 << 32) + sign_extended(word >> 20, 12)
            if target in targets:
                yield at, target


def _little(number: bytes) -> int:
    return int.from_bytes(number, "little", signed=True)


def sign_extended(value: int, bits: int) -> int:
    """Return the number that a two's complement field of this width holds."""
    return value - (value >> (bits - 1) << bits)


_ARM = (_arm_relative, _thumb_halves, _arm_halves)
FINDERS: dict[str | None, tuple[Finder, ...]] = {
    "x86_64": (_x86_64,),
    "x86": (_x86,),
    "arm64": (_arm64,),
    "arm": _ARM,
    "riscv": (_riscv,),
    None: (_x86_64, _arm64, _riscv, *_ARM),
}
"""By `Image.machine`. A flash image does not say what it is for."""
