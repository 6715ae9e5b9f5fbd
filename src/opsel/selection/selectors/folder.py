"""Finds the models and `selected_operators.yaml` files under a folder."""

from __future__ import annotations

import os
import re

from opsel.errors import Note, OpselError
from opsel.files import c_array
from opsel.files.identify import MODEL_SUFFIXES, OWN_MARK, FileKind, kind_of
from opsel.files.output_set import STAGING_FOLDER
from opsel.files.reading import Data, peek_file, record_folder, refuse_folder
from opsel.files.text import head_text
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import SOURCE_SUFFIXES
from opsel.selection.stored import spelling

_NOT_SEARCHED = frozenset({".git", ".hg", ".svn", "__MACOSX", STAGING_FOLDER})
# macOS keeps a file's attributes in `._NAME`, and Emacs its lock in the dangling link `.#NAME`.
_NOT_FILES = ("._", ".#")
_CMAKE_REQUEST = os.path.join("CMakeFiles", "select.json")
_PROGRAMS = (FileKind.PROGRAM, FileKind.OTHER_FORMAT_PROGRAM)


def find_selectors(top: str, selector: str, context: Context) -> list[str]:
    """Return the selectors under `top`, sorted, as paths relative to it."""
    search = _Search(top, selector, context)
    found: list[str] = []
    seen = {os.path.realpath(top), search.output}
    for folder, children, names in os.walk(top, onerror=refuse_folder, followlinks=True):
        record_folder(folder)
        for child in sorted(children):
            real = os.path.realpath(os.path.join(folder, child))
            if child in _NOT_SEARCHED or real in seen or _is_cmake_output(real):
                children.remove(child)
            seen.add(real)
        children.sort()
        paths = (os.path.join(folder, name) for name in names if not name.startswith(_NOT_FILES))
        found += filter(search.is_selector, sorted(paths))
    if not found:
        raise OpselError(
            f"the folder holds no model and no {spelling.FILE_NAME}"
            + (" but this command's own output" if search.met_output else ""),
            where=selector,
            hint="Check the path, or export the models first.",
        )
    return sorted(os.path.relpath(path, top) for path in found)


def _is_cmake_output(folder: str) -> bool:
    """Tell whether opsel's CMake functions wrote this folder, or this share beside it.

    A build folder under a selected one would bring back the operators of a removed model.
    """
    parent, name = os.path.split(folder)
    ends = (len(name), *(index for index, char in enumerate(name) if char == "_"))
    owners = [name[:end] for end in ends]
    share = os.path.join(folder, spelling.FILE_NAME)
    if not os.path.isfile(share) or spelling.LIBRARY_MARK not in head_text(peek_file(share), 256):
        del owners[1:]
    return any(os.path.isfile(os.path.join(parent, owner, _CMAKE_REQUEST)) for owner in owners)


class _Search:
    """Judges the files under one folder."""

    def __init__(self, top: str, selector: str, context: Context) -> None:
        self._top, self._selector, self._context = top, selector, context
        # Reading the last run's output would keep every operator that was ever selected.
        self.output = os.path.realpath(context.skip_folder) if context.skip_folder else ""
        self.met_output = False

    def is_selector(self, path: str) -> bool:
        name = os.path.basename(path).lower()
        if not os.path.isfile(path):
            return self._is_wanted_special(path, name)
        # The name counts too, so that an empty or cut model is an error and not passed over.
        if name.endswith(MODEL_SUFFIXES):
            return True
        data = peek_file(path)
        if name == spelling.FILE_NAME:
            return self._is_selection(path, head_text(data, c_array.HEAD_BYTES))
        kind = kind_of(data, name)
        return kind in _PROGRAMS or (kind is FileKind.SOURCE and self._has_model(data, path))

    def _is_wanted_special(self, path: str, name: str) -> bool:
        """Judge a dangling link, a pipe or a device. Opening a pipe would wait for a writer."""
        is_named = name.endswith(MODEL_SUFFIXES) or name == spelling.FILE_NAME
        if os.path.exists(path):
            if is_named:
                raise OpselError(
                    "this is a pipe or a device, not a file",
                    where=self._shown(path),
                    hint="Remove it, or name it as a selector of its own to read from it.",
                )
            return False
        if not os.path.islink(path) or STAGING_FOLDER in os.readlink(path):
            return False
        if is_named or "." not in name or name.endswith((*SOURCE_SUFFIXES, ".bin")):
            return True
        self._warn(f"{self._shown(path)} is a dangling link, and was not read")
        return False

    def _is_selection(self, path: str, head: str) -> bool:
        folder = os.path.dirname(path)
        places = (os.path.realpath(folder), os.path.realpath(path))
        if OWN_MARK in head[:200] and self.output in places:
            self.met_output = True
            return False
        # A library's share only repeats the selection in the folder above it.
        above = os.path.join(folder, os.pardir, spelling.FILE_NAME)
        return not (spelling.LIBRARY_MARK in head and folder != self._top and os.path.isfile(above))

    def _has_model(self, data: Data, path: str) -> bool:
        from opsel.selection.selectors.source import SourceReader

        reader = SourceReader(self._read_if_outside)
        try:
            reader.add(data, path, self._shown(path))
        except OpselError as error:
            # Most sources have nothing to do with a model, and may use all of C and its paths.
            if reader.models or re.search(r"a model|\.b?pte\b", f"{error.where} {error.message}"):
                return True
            if re.search("#embed|incbin|limit", error.message, re.IGNORECASE):
                self._warn(f"{error.where}: {error.message}, so it was not read")
        return bool(reader.models)

    def _read_if_outside(self, path: str, shown: str) -> Data | None:
        """Leave a header under the folder to the search, which comes to it anyway."""
        is_inside = os.path.realpath(path).startswith(os.path.realpath(self._top) + os.sep)
        data = peek_file(path, shown)
        return None if is_inside and kind_of(data) is FileKind.SOURCE else data

    def _shown(self, path: str) -> str:
        return os.path.join(self._selector, os.path.relpath(path, self._top))

    def _warn(self, text: str) -> None:
        self._context.notes.append(Note(text, warning=True))
