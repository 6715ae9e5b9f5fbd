"""Finds the addresses that machine code branches to or computes, on x86, Arm and RISC-V.

This is no disassembler. Each decoder looks for a few bit patterns, and so also finds some that
are not instructions. The caller drops the targets that make no sense.
"""

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial

from opsel.binary.image import Image

BRANCH, ADDRESS, LITERAL = "branch", "address", "literal"
"""A call or jump; an address that is computed; a word that Arm code loads from its literal pool."""
POOL_REACH = 4096
"""A literal lies at most this far after the instruction that loads it."""

Reference = tuple[int, int, str]
"""The instruction's address, its target, and `BRANCH`, `ADDRESS` or `LITERAL`."""
Decoder = Callable[[bytes, int], Iterator[Reference]]
"""Takes code and its address."""

# The first half of B.W, BL, BLX, MOVW or MOVT, such as `ff f7 d3 ff`.
_THUMB_WIDE = re.compile(rb"(?s)(?=.[\xf0-\xf7]..)")
# `03 4a` is `ldr r2, [pc, #12]`, `df f8 0c 20` its wide form, and `7a 44` is `add r2, pc`.
_THUMB_LITERAL_OR_ADD_PC = re.compile(rb"(?s)(?=.[\x48-\x4f]|\xdf\xf8..|[\x78-\x7f\xf8-\xfe]\x44)")
# The top byte of B, BL, ADR, ADRP, ADD or LDR.
_ARM64_TOP = re.compile(rb"[\x14-\x17\x94-\x97\x10\x30\x50\x70\x90\xb0\xd0\xf0\x91\xf9]")
# `e8 3b 01 00 00` is `call +0x13b`.
_X86_BRANCH = re.compile(rb"(?s)(?:\xe8|\xe9|\x0f[\x80-\x8f])(?=(...[\x00\xff]))")
# `8d 05 3b 01 00 00` is `lea eax, [rip + 0x13b]`. The others are MOV, MOVQ and MOVHPS.
_X86_RIP = re.compile(
    rb"(?s)[\x8b\x8d\x7e\x16](?=[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](...[^\x40-\xbf]))"
)
# `bf 04 20 40 00` is `mov edi, 0x402004`. The others are PUSH, and MOV to a register or memory.
_X86_IMMEDIATE = re.compile(
    rb"(?s)(?=(?:[\x68\xb8-\xbf]|\xc7(?:[\0\xc0-\xc7]|\x04\x24|\x05....|\x45.|\x44\x24.))(...[\0\x08\x10]))"
)
# `8d 83 3b 01 00 00` is `lea eax, [ebx + 0x13b]`, where ebx points to the global offset table.
_X86_FROM_TABLE = re.compile(rb"(?s)\x8d(?=[\x80-\xbf](....))")
_halves = struct.Struct("<HH").unpack_from
_word = struct.Struct("<I").unpack_from


def decoders_for(image: Image) -> list[Decoder]:
    """Return the decoders for the image's processor, or for each that a flash image may be for."""
    elf = image.elf
    is_fixed = elf.kind == "ET_EXEC" if elf else image.machine == "x86"
    x86: list[Decoder] = [_x86_branches, *([_x86_immediates] if is_fixed else [])]
    tables = [s for s in (elf.sections if elf else ()) if s.name in (".got", ".got.plt")]
    from_table = [partial(_x86_relative, _X86_FROM_TABLE, table.address) for table in tables[-1:]]
    from_rip, arm = partial(_x86_relative, _X86_RIP, None), [_thumb, _thumb_literals, _a32]
    by_machine: dict[str | None, list[Decoder]] = {
        "x86_64": [*x86, from_rip],
        "x86": [*x86, *from_table],
        "arm": [*arm],
        "arm64": [_arm64],
        "arm64_32": [_arm64],
        "riscv": [_riscv],
        None: [*arm, _arm64, _riscv, from_rip],
    }
    return by_machine.get(image.machine, []) if image.byte_order == "<" else []


def _signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def _a32(code: bytes, address: int) -> Iterator[Reference]:
    """Decode Arm's 32-bit instructions, in the stretches where most words end in 0xE ("always")."""
    low_halves: dict[int, int] = {}
    literals: dict[int, int] = {}
    for offset in range(0, len(code) - 3, 4) if address % 4 == 0 else ():
        if offset % 64 == 0:
            tops = code[offset + 3 : offset + 64 : 4]
            is_a32 = 2 * sum(top >> 4 == 14 for top in tops) > len(tops) or bool(literals)
        if not is_a32:
            continue
        word, here = _word(code, offset)[0], address + offset
        register, pool = word >> 12 & 15, offset + 8 + (word & 0xFFF)
        if word >> 25 & 7 == 5:  # B, BL or BLX
            half = word >> 23 & 2 if word >> 28 == 15 else 0
            yield here, here + 8 + 4 * _signed(word & 0xFFFFFF, 24) + half, BRANCH
        elif word & 0x0FF00000 == 0x03000000:  # MOVW
            low_halves[register] = word >> 4 & 0xF000 | word & 0xFFF
        elif word & 0x0FF00000 == 0x03400000 and register in low_halves:  # MOVT
            yield here, (word >> 4 & 0xF000 | word & 0xFFF) << 16 | low_halves[register], ADDRESS
        elif word >> 16 == 0xE59F and pool + 4 <= len(code):  # LDR from the pool
            literals[register] = _word(code, pool)[0]
            yield here, literals[register], LITERAL
        elif word >> 16 == 0xE08F and word & 15 in literals:  # ADD to the PC, with -fPIC
            yield here, (literals.pop(word & 15) + here + 8) % (1 << 32), ADDRESS


def _thumb(code: bytes, address: int) -> Iterator[Reference]:
    low_halves: dict[int, int] = {}
    for match in _THUMB_WIDE.finditer(code):
        if (here := address + match.start()) % 2:
            continue
        first, second = _halves(code, match.start())
        if second & 0x9000 == 0x9000 or second & 0xD001 == 0xC000:  # B.W, BL or BLX
            sign = first >> 10 & 1
            upper = (~(second >> 13 ^ sign) & 1) << 1 | ~(second >> 11 ^ sign) & 1
            distance = sign << 24 | upper << 22 | (first & 0x3FF) << 12 | (second & 0x7FF) << 1
            target = here + 4 + _signed(distance, 25)
            yield here, (target if second & 0x1000 else target & ~3), BRANCH
        elif first & 0xFB70 == 0xF240 and not second & 0x8000:  # MOVW or MOVT
            half = (first & 15) << 12 | (first & 0x400) << 1 | second >> 4 & 0x700 | second & 255
            register = second >> 8 & 15
            if not first & 0x80:
                low_halves[register] = half
            elif register in low_halves:
                yield here, half << 16 | low_halves[register], ADDRESS


def _thumb_literals(code: bytes, address: int) -> Iterator[Reference]:
    """Decode loads from the literal pool. With -fPIC the PC is then added to the literal."""
    literals: dict[int, int] = {}
    for match in _THUMB_LITERAL_OR_ADD_PC.finditer(code):
        if (here := address + match.start()) % 2:
            continue
        first, second = _halves(code[match.start() : match.start() + 4] + b"\0\0")
        if first >> 8 == 0x44:
            if (register := first & 7 | first >> 4 & 8) in literals:
                yield here, (literals[register] + here + 4) % (1 << 32), ADDRESS
            continue
        register, distance = first >> 8 & 7, 4 * (first & 255)
        if first == 0xF8DF:
            register, distance = second >> 12, second & 0xFFF
        pool = (here + 4 & ~3) - address + distance
        if pool + 4 <= len(code):
            literals[register] = _word(code, pool)[0]
            yield here, literals[register], LITERAL


def _arm64(code: bytes, address: int) -> Iterator[Reference]:
    pages: dict[int, int] = {}
    for match in _ARM64_TOP.finditer(code[3::4]):
        word, here = _word(code, 4 * match.start())[0], address + 4 * match.start()
        source, rest = word >> 5 & 31, word >> 10 & 0xFFF
        if word & 0x7C000000 == 0x14000000:  # B or BL
            yield here, here + 4 * _signed(word & 0x3FFFFFF, 26), BRANCH
        elif word & 0x1F000000 == 0x10000000:  # ADR or ADRP
            distance = _signed(word >> 3 & 0x1FFFFC | word >> 29 & 3, 21)
            if word >> 31:
                pages[word & 31] = (here & ~0xFFF) + (distance << 12)
            else:
                yield here, here + distance, ADDRESS
        elif word >> 22 in (0x244, 0x3E5) and source in pages:  # ADD or LDR
            yield here, pages.pop(source) + (rest if word >> 22 == 0x244 else 8 * rest), ADDRESS


def _riscv(code: bytes, address: int) -> Iterator[Reference]:
    uppers: dict[int, int] = {}
    offset, code = 0, code + b"\0\0"
    while offset + 4 <= len(code):
        word, here = _word(code, offset)[0], address + offset
        opcode, source = word & 0x7F, word >> 15 & 31
        offset += 4 if word & 3 == 3 else 2
        if word & 0x6003 == 0x2001:  # C.JAL or C.J
            distance = word >> 1 & 0xB40 | word >> 7 & 0x10 | word << 2 & 0x400 | word << 1 & 0x80
            yield here, here + _signed(distance | word >> 2 & 0xE | word << 3 & 0x20, 12), BRANCH
        elif opcode == 0x6F:  # JAL
            distance = word >> 11 & 0x100000 | word >> 20 & 0x7FE | word >> 9 & 0x800
            yield here, here + _signed(distance | word & 0xFF000, 21), BRANCH
        elif opcode in (0x17, 0x37):  # AUIPC or LUI
            upper = word & 0xFFFFF000
            uppers[word >> 7 & 31] = here + _signed(upper, 32) if opcode == 0x17 else upper
        elif word & 0x707F in (0x13, 0x67) and source in uppers:  # ADDI or JALR
            target = uppers.pop(source) + _signed(word >> 20, 12)
            yield here, target, BRANCH if opcode == 0x67 else ADDRESS


def _x86_relative(
    pattern: re.Pattern[bytes], base: int | None, code: bytes, address: int, kind: str = ADDRESS
) -> Iterator[Reference]:
    """Decode a 32-bit distance from `base`, or else from the end of the instruction."""
    for match in pattern.finditer(code):
        start = address + match.end(1) if base is None else base
        yield address + match.start(), start + int.from_bytes(match[1], "little", signed=True), kind


def _x86_branches(code: bytes, address: int) -> Iterator[Reference]:
    yield from _x86_relative(_X86_BRANCH, None, code, address, BRANCH)
    # An assembler shortens a tail call to a neighbour in the same section.
    if code[-2:-1] == b"\xeb":
        yield address + len(code) - 2, address + len(code) + _signed(code[-1], 8), BRANCH


_x86_immediates = partial(_x86_relative, _X86_IMMEDIATE, 0)
