"""What `inspect` and `diff` are asked about: selectors, or else a build that is already made."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from opsel.errors import OpselError
from opsel.files.identify import FileKind, kind_of
from opsel.files.reading import peek_file
from opsel.selection.loading import Loaded, load
from opsel.selection.selectors.arguments import Selector

if TYPE_CHECKING:
    from opsel.builds.holdings import Holdings


class Described(NamedTuple):
    loaded: Loaded
    holdings: Holdings | None = None
    """Set for a build. `loaded` then has its selection."""


def describe(arguments: Sequence[Selector], **options: Any) -> Described:
    """Load selectors with `load`'s options, or else read the binaries, images and apps."""
    try:
        return Described(load(*arguments, **options))
    except OpselError:
        if not (found := _read_as_build(arguments, options)):
            raise
        return found


def as_described(given: Described | Loaded | Selector) -> Described:
    if isinstance(given, Described):
        return given
    return Described(given) if isinstance(given, Loaded) else describe([given], keep_programs=True)


def _read_as_build(arguments: Sequence[Selector], options: dict[str, Any]) -> Described | None:
    from opsel.binary.formats import STRUCTURED_KINDS
    from opsel.builds.holdings import holdings_of
    from opsel.builds.reading import NoBuildError, read_builds

    paths = [os.fspath(path) for path in arguments if isinstance(path, str | os.PathLike)]
    kinds = {kind_of(peek_file(path), path) if os.path.isfile(path) else None for path in paths}
    compiled = {*STRUCTURED_KINDS, FileKind.RAW_BINARY, FileKind.ZIP}
    if len(paths) < len(arguments) or not kinds <= compiled:
        return None
    loaded = load(**options)
    try:
        builds = read_builds(paths, loaded).builds
    except NoBuildError:
        return None
    if not any(binary.is_executorch for build in builds for binary in build.binaries):
        if kinds <= {*STRUCTURED_KINDS}:
            raise OpselError("nothing of ExecuTorch is in this binary", where=", ".join(paths))
        return None
    held = holdings_of(builds, loaded.catalog)
    return Described(loaded._replace(selection=held.selection, notes=held.notes), held)
