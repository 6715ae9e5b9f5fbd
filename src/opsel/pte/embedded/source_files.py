"""Finds every model in a C, C++ or assembly file, and in the files that it pulls in."""

import os
import re
from collections.abc import Callable, Iterator

from opsel.cxx.lexing import FileReference, LexedSource
from opsel.errors import Note, OpselError, quoted
from opsel.files import limits
from opsel.files.identify import MODEL_SUFFIXES, FileKind, kind_of, not_a_program
from opsel.files.reading import Data, read_file
from opsel.files.text import decode
from opsel.pte.embedded.arrays import (
    Embedded,
    cut_short,
    embedded_in,
    embedded_in_bytes,
    why_no_model,
)

# `model.h`, or `vector`
_HEADER = r"(?i).*\.(?:h|hh|hpp|hxx)|[^.]*"
_DAMAGED = (FileKind.DAMAGED_PROGRAM, FileKind.LFS_POINTER)


def models_in_source(data: Data, path: str, shown: str, notes: list[Note]) -> list[Embedded]:
    """Return the models of the source at `path`, which is "" for stdin. None at all is an error."""
    reader = SourceReader(data, path, shown)
    if reader.unread:
        raise reader.unread[0]
    if not reader.models:
        raise reader.why_none or OpselError(
            "this is C, C++ or assembly source, and holds no array of bytes",
            where=shown,
            hint="Pass the file that defines the model's array, or the .pte. "
            "In a list, start a comment with #.",
        )
    notes += reader.notes
    return reader.models


class SourceReader:
    """Reads a source and all that it refers to. Raises for a model that it cannot read.

    `read` opens another file, or returns `None` to pass over it.
    """

    def __init__(
        self, data: Data, path: str, shown: str, read: Callable[[str, str], Data | None] = read_file
    ) -> None:
        self.models: list[Embedded] = []
        self.notes: list[Note] = []
        self.unread: list[OpselError] = []
        """The parts that are missing, and that show no sign of a model."""
        self.why_none: OpselError | None = None
        self._read = read
        self._seen = {(os.path.realpath(path), False)}
        self._pending = [(data, path, shown)]
        self._size = 0
        while self._pending:
            self._add_source(*self._pending.pop(0))

    def _add_source(self, data: Data, path: str, shown: str) -> None:
        self._size += len(data)
        if self._size > limits.C_ARRAY_BYTES:
            limit = limits.C_ARRAY_BYTES // limits.MIB
            raise OpselError(f"the source is over the limit of {limit} MiB", where=shown)
        source = LexedSource(decode(data, shown, limits.C_ARRAY_BYTES), shown)
        self.unread += filter(None, [cut_short(source)])
        self._take(embedded_in(source))
        for reference in source.references():
            where = f"{shown}:{reference.line}"
            for found, name in self._files(reference, os.path.dirname(path), where):
                self._follow(reference, found, os.path.join(os.path.dirname(shown), name))
        if not self.models:
            self.why_none = self.why_none or why_no_model(source)

    def _take(self, found: Iterator[Embedded]) -> None:
        for model in found:
            if kind_of(model.data) is not FileKind.TFLITE:
                self.models.append(model)
                if len(self.models) > limits.MODELS_IN_A_SOURCE:
                    limit = f"over the limit of {limits.MODELS_IN_A_SOURCE:,} models"
                    raise OpselError(f"the source holds {limit}", where=model.where)
                continue
            mistake = not_a_program(model.data, model.where)
            self.why_none = mistake
            self.notes.append(Note(f"{model.where}: {mistake.message}", warning=True))

    def _files(
        self, reference: FileReference, folder: str, where: str
    ) -> Iterator[tuple[str, str]]:
        """Yield the path and the name of each file that a directive names."""
        for name in reference.names or [""]:
            spellings = dict.fromkeys((name, name.replace("\\", "/")))
            # An assembler looks in the working directory, and a compiler beside the source.
            folders = (folder, "") if "incbin" in reference.directive.lower() else (folder,)
            paths = (os.path.join(start, text) for start in folders for text in spellings)
            if path := next((path for path in paths if os.path.isfile(path)), None):
                yield path, name
            else:
                self._not_found(reference, name, where)

    def _not_found(self, reference: FileReference, name: str, where: str) -> None:
        problem = (
            f"{reference.directive} names {quoted(name)}, and no such file is beside the source"
            if name
            else f"{reference.directive} takes its file's name from a macro that is set elsewhere"
        )
        if reference.is_binary or reference.in_array or not re.fullmatch(_HEADER, name):
            hint = "opsel does not know your include path. Pass the model's own file."
            self.unread.append(OpselError(problem, where=where, hint=hint))
            if name.lower().endswith(MODEL_SUFFIXES):
                raise self.unread[-1]
        elif not reference.is_system:
            text = f"{where}: {problem}. If it holds a model, pass it too."
            self.notes.append(Note(text, warning=True))

    def _follow(self, reference: FileReference, path: str, shown: str) -> None:
        identity = (os.path.realpath(path), reference.is_binary)
        if identity in self._seen:
            return
        self._seen.add(identity)
        if len(self._seen) > limits.INCLUDED_FILES + 1:
            raise OpselError(
                f"the source pulls in over the limit of {limits.INCLUDED_FILES:,} files",
                where=shown,
            )
        data = self._read(path, shown)
        if data is None:
            return
        kind = kind_of(data, shown)
        is_hollow = kind is FileKind.EMPTY and (reference.is_binary or reference.in_array)
        if kind in _DAMAGED or is_hollow:
            raise not_a_program(data, shown)
        if reference.is_binary:
            self._add_binary(data, shown, kind)
        else:
            self._pending.append((data, path, shown))

    def _add_binary(self, data: Data, shown: str, kind: FileKind) -> None:
        count = len(self.models)
        if kind is FileKind.PROGRAM:
            self.models.append(Embedded(data, shown))
        else:
            self._take(embedded_in_bytes(data, shown))
        if len(self.models) == count:
            if shown.lower().endswith(MODEL_SUFFIXES):
                raise not_a_program(data, shown)
            if kind is FileKind.COMPRESSED:
                self.unread.append(not_a_program(data, shown))
            self.why_none = self.why_none or not_a_program(data, shown)
