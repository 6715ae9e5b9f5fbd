"""Tells binary files apart by their first bytes, and names the ones that get passed by mistake."""

from __future__ import annotations

from opsel.common.files import Data
from opsel.errors import OpselError

PROGRAM_ID = b"ET12"
BUNDLE_ID = b"BP08"
WEIGHTS_ID = b"FT01"
TFLITE_ID = b"TFL3"
CIRCLE_ID = b"CIR0"

_LFS_POINTER = b"version https://git-lfs"
_EXECUTABLES = {
    b"\x7fELF": "ELF",
    b"\xcf\xfa\xed\xfe": "Mach-O",
    b"\xce\xfa\xed\xfe": "Mach-O",
    b"\xfe\xed\xfa\xcf": "Mach-O",
    b"\xfe\xed\xfa\xce": "Mach-O",
    b"\xca\xfe\xba\xbe": "Mach-O",
}
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"7z\xbc\xaf")


def identifier(data: Data) -> bytes:
    """A FlatBuffer's file identifier. Text can hold the same letters, but not after an offset."""
    head = bytes(data[:8])
    return head[4:] if len(head) == 8 and head[3] < 9 else b""


def is_program(data: Data) -> bool:
    return identifier(data) in (PROGRAM_ID, BUNDLE_ID)


def is_tflite_or_circle(data: Data) -> bool:
    return identifier(data) in (TFLITE_ID, CIRCLE_ID)


def is_lfs_pointer(data: Data) -> bool:
    return bytes(data[:32]).removeprefix(b"\xef\xbb\xbf").startswith(_LFS_POINTER)


def executable_format(data: Data) -> str | None:
    head = bytes(data[:64])
    if head.startswith(b"MZ") and b"\0" in head:
        return "PE"
    return _EXECUTABLES.get(head[:4])


def known_mistake(data: Data, where: str) -> OpselError | None:
    """The error for a file that is recognisably something other than a model or a selector."""
    found = _describe(data)
    return OpselError(found[0], where=where, hint=found[1]) if found else None


def not_a_program(data: Data, where: str) -> OpselError:
    if len(data) < 8:
        fallback = f"the file is cut short (truncated): it has only {len(data)} bytes"
    else:
        fallback = "this is not an ExecuTorch program, or it is damaged: bytes 4-7 are not ET12"
    return known_mistake(data, where) or OpselError(
        fallback, where=where, hint="Pass the .pte file that to_executorch() produced."
    )


def _describe(data: Data) -> tuple[str, str] | None:
    head, file_id = bytes(data[:64]), identifier(data)
    if not head:
        return "the file is empty", "Check the step that writes it. To select nothing, pass N."
    if is_lfs_pointer(data):
        return "this is a Git LFS pointer, not the file itself", "Run `git lfs pull`."
    if file_id == WEIGHTS_ID:
        return "this is a weights file (.ptd), which has no operators", "Pass its .pte file."
    if is_tflite_or_circle(data):
        return (
            "this is a .tflite or .circle model, and its operators are not ExecuTorch operators",
            "`opsel inspect` lists them and `opsel partition` assigns them. To build, pass a .pte.",
        )
    if file_id[:2] in (b"ET", b"BP") and file_id[2:].isdigit():
        return (
            f"this program has the format {file_id.decode()}; opsel reads ET12 and BP08",
            "Export it with a current ExecuTorch, or update opsel.",
        )
    if head.startswith((b"PK\x03\x04", b"\x80\x02")):
        return (
            "this is an archive, such as a .pt2 or .pt model that is not yet lowered",
            "Lower it with to_edge(...).to_executorch() and pass the .pte, or unpack the archive.",
        )
    if head.startswith(_COMPRESSED):
        return "the file is compressed", "Unpack it first."
    if head.startswith(b"!<arch>\n"):
        return (
            "this is a static library",
            "To test models against a build, pass the linked program to `opsel check --against`.",
        )
    if kind := executable_format(data):
        return (
            f"this is a compiled binary ({kind}), not a selector",
            "To test models against it, use `opsel check MODEL --against FILE`.",
        )
    return None
