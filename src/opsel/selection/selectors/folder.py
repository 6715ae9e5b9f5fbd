"""Finds the models and `selected_operators.yaml` files under a folder."""

import os
from functools import partial

from opsel.errors import Note, OpselError
from opsel.files import c_array
from opsel.files.folders import files_under
from opsel.files.identify import MODEL_SUFFIXES, OWN_MARK, FileKind, kind_of
from opsel.files.reading import Data, peek_file
from opsel.files.text import head_text
from opsel.selection.selectors.detect import SOURCE_SUFFIXES
from opsel.selection.stored import spelling

_CMAKE_REQUEST = os.path.join("CMakeFiles", "select.json")
# A Git LFS pointer with any other suffix may stand for a model.
_NEVER_MODELS = (".ptd", ".pt", ".pt2", ".pth", ".onnx", ".safetensors", ".png", ".jpg", ".wav")


def find_selectors(
    top: str, shown: str, notes: list[Note], output: str | None = None, *, models_only: bool = False
) -> list[str]:
    """Return the models and stored selections under `top`, sorted, as paths relative to it.

    `output` is where this run writes. Reading that back would keep every operator ever selected.
    """
    output = os.path.realpath(output) if output else ""
    found, met_output = [], False
    for path in files_under(top, partial(_is_generated, output)):
        relative = os.path.relpath(path, top)
        if os.path.basename(path).lower() != spelling.FILE_NAME or not os.path.isfile(path):
            if _holds_models(top, path, os.path.join(shown, relative), notes):
                found.append(relative)
        elif not models_only:
            head, folder = head_text(peek_file(path), c_array.HEAD_BYTES), os.path.dirname(path)
            # A library's share only repeats the selection in the folder above it.
            above = os.path.join(folder, os.pardir, spelling.FILE_NAME)
            if OWN_MARK in head[:200] and output in map(os.path.realpath, (folder, path)):
                met_output = True
            elif not (spelling.LIBRARY_MARK in head and folder != top and os.path.isfile(above)):
                found.append(relative)
    if not found:
        raise OpselError(
            "the folder holds no model"
            + ("" if models_only else f" and no {spelling.FILE_NAME}")
            + (" but this command's own output" if met_output else ""),
            where=shown,
            hint="Check the path, or export the models first.",
        )
    return sorted(found)


def _is_generated(output: str, path: str) -> bool:
    """Tell whether this run or opsel's CMake functions write the folder at `path`.

    CMake writes `NAME/`, and beside it `NAME_LIBRARY/` for each library. A build folder under a
    selected one would bring back the operators of a removed model.
    """
    folder = os.path.realpath(path)
    parent, name = os.path.split(folder)
    owners = [name]
    share = os.path.join(folder, spelling.FILE_NAME)
    if os.path.isfile(share) and spelling.LIBRARY_MARK in head_text(peek_file(share), 256):
        owners += [name[:end] for end, char in enumerate(name) if char == "_"]
    requests = (os.path.join(parent, owner, _CMAKE_REQUEST) for owner in owners)
    return folder == output or any(map(os.path.isfile, requests))


def _holds_models(top: str, path: str, shown: str, notes: list[Note]) -> bool:
    """Tell whether to read a file. A damaged model counts, so that reading it gives the error."""
    name = os.path.basename(path).lower()
    is_named = name.endswith(MODEL_SUFFIXES) or name == spelling.FILE_NAME
    if not os.path.exists(path):
        if is_named or "." not in name or name.endswith((*SOURCE_SUFFIXES, ".bin")):
            return True
        notes.append(Note(f"{shown} is a dangling link, and was not read", warning=True))
        return False
    # Opening a pipe would wait for a writer.
    if is_named and not os.path.isfile(path):
        hint = "Remove it, or name it as a selector of its own to read from it."
        raise OpselError("this is a pipe or a device, not a file", where=shown, hint=hint)
    if is_named or not os.path.isfile(path):
        return is_named
    data = peek_file(path)
    kind = kind_of(data, name)
    if kind is FileKind.LFS_POINTER:
        return not name.endswith(_NEVER_MODELS)
    if kind is FileKind.RAW_BINARY:
        return name.endswith(SOURCE_SUFFIXES)
    if kind is not FileKind.SOURCE:
        return kind in (FileKind.PROGRAM, FileKind.OTHER_FORMAT_PROGRAM)
    from opsel.pte.embedded.source_files import SourceReader

    source = SourceReader(data, path, shown, partial(_read_if_outside, top))
    # Most sources have nothing to do with a model, and need an include path that is not known.
    for error in () if source.models else source.unread:
        notes.append(Note(f"{error.where}: {error.message}, so it was not read", warning=True))
    return bool(source.models)


def _read_if_outside(top: str, path: str, shown: str) -> Data | None:
    """Read an included file, unless it is a source under `top`, which the walk comes to anyway."""
    is_inside = os.path.realpath(path).startswith(os.path.realpath(top) + os.sep)
    data = peek_file(path, shown)
    return None if is_inside and kind_of(data) is FileKind.SOURCE else data
