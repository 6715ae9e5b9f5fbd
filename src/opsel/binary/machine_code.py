"""Finds the addresses that a function's machine code branches to or forms.

This is no disassembler: it looks for a few bit patterns, and so also finds some that are not
instructions. The caller drops a branch that does not land on the start of a function.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator

from opsel.binary.elf import Elf
from opsel.binary.instructions import sign_extended

Scanner = Callable[[bytes, int], Iterator[tuple[int, bool]]]
"""Takes a function's bytes and address. Yields each target, and whether it is a branch's."""

_THUMB_WIDE = re.compile(rb"(?s)(?=.[\xf0-\xf7]..)")
_THUMB_LITERAL_OR_ADD_PC = re.compile(rb"(?s)(?=.[\x48-\x4f]|\xdf\xf8..|[\x78-\x7f\xf8-\xfe]\x44)")
_X86_BRANCH = re.compile(rb"(?s)(?=(?:[\xe8\xe9]|\x0f[\x80-\x8f])(...[\x00\xff]))")
_X86_RIP_RELATIVE = re.compile(
    rb"(?s)(?=[\x8b\x8d][\x05\x0d\x15\x1d\x25\x2d\x35\x3d](...[\x00\xff]))"
)
_X86_IMMEDIATE = re.compile(rb"(?s)(?=[\xb8-\xbf](...\x00))")
_halves = struct.Struct("<HH").unpack_from
_word = struct.Struct("<I").unpack_from


def scanner_for(elf: Elf) -> Scanner | None:
    """Return the scanner for the program's processor, or `None` if there is none."""
    if not elf.little_endian:
        return None
    if elf.machine == "EM_X86_64":
        return _x86_fixed if elf.kind == "ET_EXEC" else _x86
    scanners = {"EM_ARM": _arm, "EM_AARCH64": _aarch64, "EM_RISCV": _riscv}
    return scanners.get(elf.machine)


def has_literal_pools(elf: Elf) -> bool:
    """Return whether functions of this processor keep whole addresses among their instructions."""
    return elf.machine == "EM_ARM"


def _words(code: bytes) -> Iterator[tuple[int, int]]:
    words = struct.unpack_from(f"<{len(code) // 4}I", code)
    return zip(range(0, len(code), 4), words, strict=False)


def _arm(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    yield from _thumb(code, address)
    yield from _thumb_position_independent(code, address)
    # In the A32 instruction set the top four bits of nearly every word are 0xE.
    if sum(top >> 4 == 14 for top in code[3:256:4]) * 8 > min(len(code), 256):
        yield from _a32(code, address)


def _a32(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    low_halves: dict[int, int] = {}
    for offset, word in _words(code):
        if word >> 25 & 7 == 5:  # B, BL or BLX
            half = word >> 23 & 2 if word >> 28 == 15 else 0
            yield address + offset + 8 + 4 * sign_extended(word & 0xFFFFFF, 24) + half, True
        elif word & 0x0FB00000 == 0x03000000:  # MOVW or MOVT
            half, register = word >> 4 & 0xF000 | word & 0xFFF, word >> 12 & 15
            if not word & 0x400000:
                low_halves[register] = half
            elif register in low_halves:
                yield half << 16 | low_halves[register], False


def _thumb(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    low_halves: dict[int, int] = {}
    for match in _THUMB_WIDE.finditer(code):
        if (offset := match.start()) % 2:
            continue
        first, second = _halves(code, offset)
        if second & 0x9000 == 0x9000 or second & 0xD001 == 0xC000:  # B.W, BL or BLX
            sign = first >> 10 & 1
            upper = (~(second >> 13 ^ sign) & 1) << 1 | ~(second >> 11 ^ sign) & 1
            distance = sign << 24 | upper << 22 | (first & 0x3FF) << 12 | (second & 0x7FF) << 1
            target = address + offset + 4 + sign_extended(distance, 25)
            yield (target if second & 0x1000 else target & ~3), True
        elif first & 0xFB70 == 0xF240 and not second & 0x8000:  # MOVW or MOVT
            half = (first & 15) << 12 | (first & 0x400) << 1 | second >> 4 & 0x700 | second & 255
            register = second >> 8 & 15
            if not first & 0x80:
                low_halves[register] = half
            elif register in low_halves:
                yield half << 16 | low_halves[register], False


def _thumb_position_independent(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    """With -fPIC an address is a literal that is loaded into a register and added to the PC."""
    literals: dict[int, int] = {}
    for match in _THUMB_LITERAL_OR_ADD_PC.finditer(code):
        if (offset := match.start()) % 2:
            continue
        low, high = code[offset], code[offset + 1]
        pool = (address + offset + 4 & ~3) - address
        if high == 0x44:
            at = literals.get(low & 7 | low >> 4 & 8, len(code))
            if at + 4 <= len(code):
                yield (_word(code, at)[0] + address + offset + 4) % (1 << 32), False
        elif high == 0xF8:
            second = _halves(code, offset)[1]
            literals[second >> 12] = pool + (second & 0xFFF)
        else:
            literals[high & 7] = pool + 4 * low


def _aarch64(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    pages: dict[int, int] = {}
    for offset, word in _words(code):
        if word & 0x7C000000 == 0x14000000:  # B or BL
            yield address + offset + 4 * sign_extended(word & 0x3FFFFFF, 26), True
        elif word & 0x1F000000 == 0x10000000:  # ADR or ADRP
            distance = sign_extended(word >> 3 & 0x1FFFFC | word >> 29 & 3, 21)
            if word >> 31:
                pages[word & 31] = (address + offset & ~0xFFF) + (distance << 12)
            else:
                yield address + offset + distance, False
        elif word & 0xFFC00000 == 0x91000000 and (word >> 5 & 31) in pages:  # ADD
            yield pages.pop(word >> 5 & 31) + (word >> 10 & 0xFFF), False
        elif word & 0xFFC00000 == 0xF9400000 and (word >> 5 & 31) in pages:  # LDR
            yield pages.pop(word >> 5 & 31) + 8 * (word >> 10 & 0xFFF), False


def _riscv(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    uppers: dict[int, int] = {}
    offset, code = 0, code + b"\0\0"
    while offset + 4 <= len(code):
        word, here = _word(code, offset)[0], address + offset
        opcode, source = word & 0x7F, word >> 15 & 31
        offset += 4 if word & 3 == 3 else 2
        if word & 0x6003 == 0x2001:  # C.JAL or C.J
            distance = word >> 1 & 0xB40 | word >> 7 & 0x10 | word << 2 & 0x400 | word << 1 & 0x80
            yield here + sign_extended(distance | word >> 2 & 0xE | word << 3 & 0x20, 12), True
        elif opcode == 0x6F:  # JAL
            distance = word >> 11 & 0x100000 | word >> 20 & 0x7FE | word >> 9 & 0x800
            yield here + sign_extended(distance | word & 0xFF000, 21), True
        elif opcode in (0x17, 0x37):  # AUIPC or LUI
            upper = word & 0xFFFFF000
            uppers[word >> 7 & 31] = here + sign_extended(upper, 32) if opcode == 0x17 else upper
        elif word & 0x707F in (0x13, 0x67) and source in uppers:  # ADDI or JALR
            yield uppers.pop(source) + sign_extended(word >> 20, 12), opcode == 0x67


def _x86(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    for pattern in (_X86_BRANCH, _X86_RIP_RELATIVE):
        for match in pattern.finditer(code):
            distance = int.from_bytes(match[1], "little", signed=True)
            yield address + match.end(1) + distance, pattern is _X86_BRANCH
    # An assembler shortens a tail call to a neighbour in the same section.
    if code[-2:-1] == b"\xeb":
        yield address + len(code) + sign_extended(code[-1], 8), True


def _x86_fixed(code: bytes, address: int) -> Iterator[tuple[int, bool]]:
    yield from _x86(code, address)
    for match in _X86_IMMEDIATE.finditer(code):
        yield int.from_bytes(match[1], "little"), False
