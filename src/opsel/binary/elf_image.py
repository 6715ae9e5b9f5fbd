"""The `Image` of an ELF file, with the pointers that the dynamic loader would fill in."""

import struct
from collections.abc import Iterator

from opsel.binary.damage import damaged
from opsel.binary.elf import Elf
from opsel.binary.image import BinaryRole, Image, Region, holds, require_no_overlap

MOST_PACKED_RELOCATIONS = 2_000_000

_MACHINES = {"EM_ARM": "arm", "EM_AARCH64": "arm64", "EM_386": "x86", "EM_X86_64": "x86_64"}
_ANDROID_RELA = ("SHT_ANDROID_RELA", str(0x60000002))
# These are loaded, but hold only the linker's own names and tables.
_LINKER_TABLES = ("SHT_STRTAB", "SHT_DYNSYM", "SHT_NOTE", "SHT_HASH", "SHT_GNU_HASH", "SHT_REL")
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDEND = 1, 2, 4, 8
_EXECUTABLE_SEGMENT = 1


def elf_image(elf: Elf) -> Image:
    """Return the loaded sections, or the segments if the section table was stripped."""
    has_pointers = elf.kind != "ET_REL" and any(
        section.allocated and section.kind.startswith(("SHT_REL", *_ANDROID_RELA))
        for section in elf.sections
    )
    loaded = [section for section in elf.sections if section.allocated and section.in_file]
    loaded = [s for s in loaded if not s.kind.startswith((*_LINKER_TABLES, *_ANDROID_RELA))]
    regions = [Region(s.address, elf.contents(s), s.executable) for s in loaded]
    for load in () if elf.sections else elf.segments:
        if load.p_type == "PT_LOAD":
            data = elf.data[load.p_offset :][: load.p_filesz]
            regions.append(Region(load.p_vaddr, data, bool(load.p_flags & _EXECUTABLE_SEGMENT)))
    require_no_overlap(regions, elf.data, "ELF file", elf.where)
    for index, section in enumerate(loaded):
        if has_pointers and section.writable:
            regions[index] = regions[index]._replace(
                data=memoryview(bytearray(regions[index].data))
            )
    code = [section for section in elf.sections if section.executable and section.size]
    starts = [section for section in loaded if section.kind == "SHT_INIT_ARRAY"]
    image = Image(
        elf.where,
        regions,
        elf.data,
        _role(elf),
        _MACHINES.get(elf.machine, elf.machine.removeprefix("EM_").lower()),
        elf.pointer_size,
        elf.byte_order,
        needed=tuple(elf.needed_libraries()),
        debug_only=bool(code) and not any(section.in_file for section in code),
        bytecode=elf.kind == "ET_REL" and holds(elf.data, b"__gnu_lto_slim"),
        initialisers=[(s.address, s.size, elf.pointer_size) for s in starts],
        elf=elf,
    )
    if has_pointers:
        _relocate(image, elf)
    return image


def _role(elf: Elf) -> BinaryRole:
    if elf.kind == "ET_DYN" and all(segment.p_type != "PT_INTERP" for segment in elf.segments):
        return BinaryRole.SHARED_LIBRARY
    return BinaryRole.OBJECT if elf.kind == "ET_REL" else BinaryRole.PROGRAM


def _relocate(image: Image, elf: Elf) -> None:
    """Write each relocation's value into its place, as if the file were loaded at address 0."""
    symbols = [symbol.address for symbol in elf.symbols(dynamic=True)] or [0]
    size = elf.pointer_size
    store = struct.Struct(elf.byte_order + ("I" if size == 4 else "Q")).pack_into
    for address, info, addend in _relocations(elf):
        place, number = image.read(address, size), info >> (8 if size == 4 else 32)
        if len(place) == size and not place.readonly and number < len(symbols):
            store(place, 0, (symbols[number] + addend) % 256**size)


def _relocations(elf: Elf) -> Iterator[tuple[int, int, int]]:
    """Yield the address, the symbol and type, and the addend of each dynamic relocation."""
    for section in (section for section in elf.sections if section.allocated):
        if section.kind == "SHT_RELA":
            yield from elf.entries(section, "PPP")
        elif section.kind == "SHT_REL":
            # A relocation without a symbol has its value in place already.
            yield from ((at, info, 0) for at, info in elf.entries(section, "PP") if info >> 8)
        elif section.kind in _ANDROID_RELA:
            try:
                yield from _packed_entries(_signed_numbers(elf.contents(section)[4:]))
            except ValueError as error:
                raise damaged("ELF file", f"in {section.name}, {error}", elf.where) from None


def _packed_entries(numbers: Iterator[int]) -> Iterator[tuple[int, int, int]]:
    """Unpack Android's APS2 format, in which a group states once what its entries share."""
    left, offset, addend = next(numbers), next(numbers), 0
    if left > MOST_PACKED_RELOCATIONS:
        raise ValueError(f"there are over the limit of {MOST_PACKED_RELOCATIONS:,} relocations")
    while left > 0:
        count, flags = next(numbers), next(numbers)
        if not 0 < count <= left:
            raise ValueError("a group has an impossible size")
        step = next(numbers) if flags & _SAME_STEP else None
        info = next(numbers) if flags & _SAME_INFO else 0
        if not flags & _HAS_ADDEND:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += next(numbers)
        for _ in range(count):
            offset += next(numbers) if step is None else step
            info = info if flags & _SAME_INFO else next(numbers)
            if flags & _HAS_ADDEND and not flags & _SAME_ADDEND:
                addend += next(numbers)
            yield offset, abs(info), addend
        left -= count


def _signed_numbers(data: memoryview) -> Iterator[int]:
    """Yield each SLEB128 number, and raise `ValueError` when one more is asked for."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value - (1 << shift) if byte & 0x40 else value
            value = shift = 0
        elif shift > 70:
            break
    raise ValueError("a number is cut or too long")
