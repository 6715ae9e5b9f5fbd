"""Questions about a selection: will it run, what changed, and why is that in it?"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from opsel.common.files import Data, StrPath, path_list, read_file
from opsel.common.identify import executable_format, is_program, known_mistake
from opsel.common.text import detect_encoding
from opsel.errors import OpselError
from opsel.queries.check.binary import holds_c_string, loads_shared_runtime
from opsel.queries.check.gaps import Check, ShippedBuild, build_from_selection, check_selection
from opsel.selection.loading import Loaded, load_in
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import MODEL_SUFFIXES


def check(loaded: Loaded, against: Iterable[StrPath] | StrPath = ()) -> Check:
    """Does every operator have a kernel in the loaded libraries, or in the build `against`?

    That build is any selectors, or any linked binaries and raw firmware images.
    """
    parts = [against] if isinstance(against, str | os.PathLike) else list(against)
    if parts and not any(path.strip() for path in path_list(parts)):
        raise OpselError("the build to check against is empty", hint="Is a variable unset?")
    if parts and loaded.selection.include_all_operators:
        raise OpselError(
            "Y names no operator, so there is nothing to look for in a build",
            hint="Pass the models or operators that must run on it.",
        )
    return check_selection(
        loaded.selection, loaded.catalog, _build(parts, loaded) if parts else None
    )


def _build(parts: Sequence[StrPath], loaded: Loaded) -> ShippedBuild:
    label = ", ".join(path_list(parts))
    binaries = [data for part in parts if (data := _binary(part, loaded.base_dir)) is not None]
    if binaries and len(binaries) < len(parts):
        raise OpselError(
            "the build is given both as a binary and as a selector",
            hint="Check against each in a run of its own.",
        )
    if binaries:
        return _build_from_binaries(binaries, loaded, label)
    context = Context(loaded.catalog, allow_unknown=True, as_built=True)
    built = load_in(context, parts, loaded.base_dir).selection
    return build_from_selection(
        built,
        loaded.selection,
        loaded.catalog,
        label,
        pruned_prims=context.pruned_prims,
        knows_backends=context.knows_backends,
    )


def _binary(part: StrPath, base_dir: str) -> Data | None:
    """The bytes of a linked program or a raw image. None for a selector."""
    path = os.path.join(base_dir, part)
    if not os.path.isfile(path):
        return None
    data = read_file(path, os.fspath(part))
    if executable_format(data):
        return data
    if is_program(data) or known_mistake(data, path) or path.lower().endswith(MODEL_SUFFIXES):
        return None
    encoding = detect_encoding(data)
    # Erased flash is 0xFF, so an image can go on for long before its first NUL.
    is_raw = encoding is None or (encoding == "utf-8" and b"\0" in bytes(data[: 16 << 20]))
    return data if is_raw else None


def _build_from_binaries(binaries: Sequence[Data], loaded: Loaded, label: str) -> ShippedBuild:
    def found(names: Iterable[str]) -> set[str]:
        return {name for name in names if any(holds_c_string(data, name) for data in binaries)}

    selection, prims = loaded.selection, loaded.catalog.prims.kernels
    operators = found(selection.operators)
    notes = [
        "The dtypes of a binary cannot be seen. Check against its selected_operators.yaml too."
    ]
    elsewhere = sorted((selection.operators.keys() & prims.keys()) - operators)
    if elsewhere and any(map(loads_shared_runtime, binaries)) and not found(prims):
        operators.update(elsewhere)
        notes.append(
            f"Taken as present, since the binary loads ExecuTorch's shared library, which "
            f"registers the prim operators: {', '.join(elsewhere)}."
        )
    return ShippedBuild("binary", label, operators, found(selection.backends), None, tuple(notes))
