"""Compares binaries or models with their baseline."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle

from opsel.errors import OpselError
from opsel.pte.call_sites import call_sites_in
from opsel.pte.model import Model
from opsel.sizing.budgets import together
from opsel.sizing.reading import SizedFiles
from opsel.sizing.results import (
    Change,
    Compared,
    Growth,
    ModelSize,
    ProgramSize,
    Size,
    Sized,
    Total,
)

_Figures = Mapping[str, int | None]


def baseline_files(baseline: str, new: SizedFiles) -> list[str]:
    """Return what to read. In a folder, a binary's baseline is the file of the same name."""
    if not new.programs or not os.path.isdir(baseline):
        return [baseline]
    return [os.path.join(baseline, os.path.basename(file)) for file, _ in new.places.values()]


def compare(old: SizedFiles, baseline: str, new: SizedFiles, paths: Sequence[str]) -> Size:
    """Return the new figures with their growth. Apps are matched by ABI, and models by path."""
    found = Size(new.models, new.programs)
    if not new.programs and not old.programs:
        return _compare_models(old.models, baseline, found, paths)
    olds = {place: name for name, place in old.places.items()}
    counterparts = zip(cycle(baseline_files(baseline, new)), new.places.items())
    pairs = {name: olds.get((file, abi)) for file, (name, (_, abi)) in counterparts}
    files = [{file for file, _ in side.places.values()} for side in (old, new)]
    if not any(pairs.values()) or len(files[0]) != len(files[1]):
        raise OpselError(
            "a baseline compares one program with another, two apps, or models with models",
            where=baseline,
            hint="Pass the older file of the same kind, or a folder with files of these names.",
        )
    growths, compared = [], dict[str, Compared]()
    for name, old_name in pairs.items():
        before = old.programs[old_name] if old_name else ProgramSize({}, {}, ())
        after, caveats = new.programs[name], []
        # A map moves bytes between groups, so it is used only if both binaries have one.
        if old_name and bool(before.map_file) != bool(after.map_file):
            before, after = old.without_map(old_name), new.without_map(name)
            caveats.append("The two are compared without linker maps, since only one has a map.")
        growth = _binary_growth(name, old_name or baseline, before, after, new.graphs)
        growths.append(growth._replace(caveats=(*growth.caveats, *caveats)))
        compared[name] = (before, after)
    return found._replace(growths=tuple(growths), compared=compared)


def _compare_models(
    old: Mapping[str, ModelSize], baseline: str, found: Size, paths: Sequence[str]
) -> Size:
    """Match the models by their paths within the folders. Two lone files always match."""
    is_pair = len(found.models) == 1 and list(old) == [baseline]
    before = {"" if is_pair else _within(name, [baseline]): model for name, model in old.items()}
    keys = {name: "" if is_pair else _within(name, paths) for name in found.models}
    # Of two models with one name, from two folders, only the first has a baseline.
    firsts = {key: name for name, key in reversed(keys.items())}
    keys = {name: key if firsts[key] == name else name for name, key in keys.items()}
    if not any(map(os.path.isdir, paths)):
        # The rest of a baseline's folder was not removed, and must not make up for any growth.
        before = {key: model for key, model in before.items() if key in firsts}
    if not before:
        hint = "Pass one older model, or a folder with older models of these names."
        raise OpselError("no model here has the name of a given one", where=baseline, hint=hint)
    after = {key: found.models[name] for name, key in keys.items()}
    was, now = _model_figures(before), _model_figures(after)
    every = (Change(name, was.get(name, 0), now.get(name, 0)) for name in {**now, **was})
    totals = _totals(Size(before, {}).total, found.total)
    name = together(found) if len(keys) > 1 else next(iter(keys))
    growth = Growth(name, baseline, (*totals, *(every if is_pair else _changes(was, now))))
    compared: dict[str, Compared] = {n: (before.get(key), after[key]) for n, key in keys.items()}
    compared |= {f"{key} (removed)": (before[key], None) for key in before if key not in after}
    return found._replace(growths=(growth,), compared=compared)


def _within(name: str, arguments: Sequence[str]) -> str:
    """Return a model's path from the folder that was given, or else its file name."""
    folders = (os.path.join(path, "") for path in arguments)
    inside = (name.removeprefix(folder) for folder in folders if name.startswith(folder))
    return next(inside, os.path.basename(name))


def _totals(old: Sized | Total, new: Sized | Total) -> tuple[Change, ...]:
    return tuple(Change(name, getattr(old, name), getattr(new, name)) for name in Total._fields)


def _binary_growth(
    file: str,
    baseline: str,
    old: ProgramSize,
    new: ProgramSize,
    models: Sequence[tuple[str, Model]],
) -> Growth:
    """Return what changed. `models` are those of the new binary, to say which call is new."""
    operators = []
    for change in _changes(_operator_bytes(old), _operator_bytes(new)):
        is_new = change.name not in _operator_bytes(old)
        calls = call_sites_in(models, change.name) if is_new else []
        operators.append(change._replace(first_call=calls[0] if calls else None))
    caveats = []
    kept = old.operators.keys() & new.operators.keys()
    if old.operators.keys() != new.operators.keys() and any(c.name in kept for c in operators):
        caveats.append(
            "An operator's figure also changes when another starts or stops sharing its helpers."
        )
    groups, parts = _changes(old.groups, new.groups), _changes(_part_bytes(old), _part_bytes(new))
    return Growth(
        file, baseline, _totals(old, new), groups, tuple(operators), parts, tuple(caveats)
    )


def _model_figures(models: Mapping[str, ModelSize]) -> dict[str, int]:
    """Return each figure under a name such as `kws.pte: forward.planned_bytes`."""
    figures = {}
    for path, model in models.items():
        own = {"file_bytes": model.file_bytes, "weight_bytes": model.weight_bytes}
        for name, method in model.methods.items():
            own[f"{name}.planned_bytes"] = method.planned_bytes
            own[f"{name}.method_pool_bytes"] = method.method_pool_bytes
        figures.update({f"{path}: {key}" if path else key: size for key, size in own.items()})
    return figures


def _operator_bytes(program: ProgramSize) -> _Figures:
    return {**{name: size.bytes for name, size in program.operators.items()}, **program.delegates}


def _part_bytes(program: ProgramSize) -> _Figures:
    """Add up the flash by name alone: a helper that becomes shared has not grown."""
    sizes: Counter[str] = Counter()
    for part in program.parts:
        sizes[part.name] += part.flash
    return sizes


def _changes(old: _Figures, new: _Figures) -> tuple[Change, ...]:
    changes = (Change(name, old.get(name, 0), new.get(name, 0)) for name in {*old, *new})
    changed = (change for change in changes if change.old != change.new)
    return tuple(sorted(changed, key=lambda change: (-(change.growth or 0), change.name)))
