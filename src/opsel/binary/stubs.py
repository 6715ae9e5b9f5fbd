"""Finds the stubs through which a shared library calls the functions that it exports."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from opsel.binary.linked_image import LinkedImage
from opsel.binary.machine_code import scanner_for

# An indirect jump through a slot, after an optional ENDBR64 and BND prefix.
_X86_STUB = re.compile(rb"(?s)(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)")
# ADRP x16 and LDR x17, after an optional BTI.
_AARCH64_STUB = re.compile(
    rb"(?s)(?:\x5f\x24\x03\xd5)?([\x10\x30\x50\x70\x90\xb0\xd0\xf0]..[\x90\xb0\xd0\xf0]\x11..\xf9)"
)


def stub_slots(image: LinkedImage) -> dict[int, int]:
    """Return, by each stub's address, the address of the slot that points to its function."""
    return {
        stub: slot
        for section in image.sections
        if section.name.startswith(".plt")
        for stub, slot in _stubs(image, section.address, section.size)
    }


def slot_edges(image: LinkedImage) -> Iterator[int]:
    """Yield the start of each slot of the global offset table, since each has its own users."""
    for section in image.sections:
        if section.name.startswith(".got"):
            yield from range(section.address, section.address + section.size, image.pointer)


def _stubs(image: LinkedImage, address: int, size: int) -> Iterator[tuple[int, int]]:
    code, scan = bytes(image.read(address, size)), scanner_for(image.elf)
    if image.elf.machine == "EM_X86_64":
        for match in _X86_STUB.finditer(code):
            yield address + match.start(), address + match.end() + struct.unpack("<i", match[1])[0]
    elif image.elf.machine == "EM_AARCH64" and scan:
        for match in _AARCH64_STUB.finditer(code):
            for slot, _ in scan(match[1], address + match.start(1)):
                yield address + match.start(), slot
