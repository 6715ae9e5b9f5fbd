"""The selectors and options of one `generate`, whether the command line or CMake gave them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from opsel.emit.building import Build, generate
from opsel.errors import Note
from opsel.files.reading import StrPath
from opsel.selection.loading import Loaded, load
from opsel.selection.options import declared_options

LOAD_OPTIONS = declared_options(load)
BUILD_OPTIONS = declared_options(generate)


class Options(NamedTuple):
    selectors: tuple[StrPath, ...]
    values: Mapping[str, Any]
    """The value of each of `LOAD_OPTIONS` and `BUILD_OPTIONS`, by its name."""

    def like_gen_oplist(self) -> Options:
        """Allow gaps as ExecuTorch's script does, unless the build's libraries are named."""
        if self.values["kernels"] or self.values["partition"]:
            return self
        return self._replace(values={**self.values, "allow_gaps": True})

    def load(self, **settings: Any) -> Loaded:
        """Load the selectors. `settings` are the keywords of `opsel.load` that are no options."""
        return load(*self.selectors, **self._values_of(LOAD_OPTIONS), **settings)

    def generate(self, loaded: Loaded) -> Build:
        """Generate the build files, with a warning if an unset variable left no selector."""
        build = generate(loaded, **self._values_of(BUILD_OPTIONS))
        if any(os.fspath(selector).strip() for selector in self.selectors):
            return build
        empty = Note("every selector is empty, so no operator is selected", warning=True)
        return build._replace(notes=(*build.notes, empty))

    def _values_of(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self.values[name] for name in names}


def file_selector(text: str) -> StrPath:
    """Return the selector for an option that names a file, so that it never passes for a name.

    ExecuTorch's CMake puts quotes round such a value, and passes an unset one as empty.
    """
    from pathlib import PurePath

    path = text.strip('"')
    return PurePath(path) if path else ""
