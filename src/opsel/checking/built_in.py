"""Does each model fit a build that `opsel embed` made?

With direct calls, it must be a model that was built in. With the interpreter, it must be an update
that the loader of a built-in model accepts.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from opsel.checking.question import OWN_LOADER_ASSUMED, Question
from opsel.checking.result import Doubt, Finding, Gap
from opsel.emit.embed.arguments import NamedPath, read_models
from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.pools import needed_pools, with_room
from opsel.emit.embed.recording import direct_record, ports_hash
from opsel.errors import OpselError
from opsel.files.terminal import some_of
from opsel.pte.model import Model
from opsel.pte.state import has_state, needs_weights_file, shares_state
from opsel.selection.stored.built_in import BuiltInModel

_REBUILD = "Rebuild with the model, or without --direct (DIRECT) to take updates."
_PASS_THE_FILE = "Pass the model's own file, with any .ptd file beside it."
_OR_OWN_LOADER = f"If your own code loads it, pass --assume {OWN_LOADER_ASSUMED}."


def direct_findings(question: Question, built_in: Sequence[BuiltInModel]) -> Iterator[Finding]:
    """Compare each model, with its weights, with those of a build that has no interpreter."""
    loaded = question.loaded
    names = some_of(list({model.name: None for model in built_in}))
    problem = f"the build has no interpreter, and runs only what was built in: {names}"
    models = [name for name, _ in loaded.memory]
    for name in models:
        if not (embedded := _read_again(name, question)):
            yield Doubt("model", problem, _PASS_THE_FILE, (name,))
        elif direct_record(embedded).direct not in (model.direct for model in built_in):
            yield Gap("model", name, problem, _REBUILD)
    for name, use in question.wanted.items():
        if others := sorted(set(use.selected_by).difference(models)):
            yield Gap("operator", name, problem, _REBUILD, tuple(others))


def update_findings(question: Question) -> Iterator[Finding]:
    """An application that includes `opsel_memory.h` has a loader of its own."""
    build, loaded = question.build, question.loaded
    records = build.carried or build.given
    loaders = [model for found in records for model in found.record.built_in]
    has_own = any(pools for binary in build.binaries for pools in binary.header_pools)
    if not loaders or has_own or OWN_LOADER_ASSUMED in question.assumed:
        return
    models = dict(loaded.programs)
    for name, _ in loaded.memory:
        if not (model := models.get(name) or getattr(_read_again(name, question), "model", None)):
            yield Doubt("model", "its inputs and outputs are not known", _PASS_THE_FILE, (name,))
        elif matching := [loader for loader in loaders if _has_ports(model, loader)]:
            problems = [_misfit(model, loader, question) for loader in matching]
            if all(problems):
                fix = "Rebuild with the model, or with more HEADROOM for the next one."
                yield Gap("memory", name, problems[0], fix)
        else:
            names = some_of([loader.name for loader in loaders])
            problem = f"its methods, inputs or outputs differ from those of the built-in {names}"
            yield Gap("model", name, problem, f"Rebuild with the model. {_OR_OWN_LOADER}")
    if loaded.builds:
        problem = "a stored selection does not show its models' inputs and outputs"
        yield Doubt("model", problem, f"Pass the models themselves. {_OR_OWN_LOADER}")


def _read_again(selector: str, question: Question) -> NamedModel | None:
    """Return the model with its bytes and weights, or `None` for a pipe or without its weights."""
    try:
        (found,) = read_models([NamedPath("model", selector)], [], question.loaded.base_dir)
    except (OpselError, ValueError):
        return None
    return found


def _has_ports(model: Model, loader: BuiltInModel) -> bool:
    hashes = {method.name: ports_hash(method) for method in model.methods}
    return all(hashes.get(name) == numbers[0] for name, numbers in loader.methods.items())


def _misfit(whole: Model, loader: BuiltInModel, question: Question) -> str:
    """Return `needs 2,592 planned bytes, and the loader of kws has 352`, or "" if it fits."""
    model = whole._replace(methods=tuple(m for m in whole.methods if m.name in loader.methods))
    needs = needed_pools(model, question.build.records[0].catalog.release.versions)
    lacking = {
        "has a delegate": needs.delegate_calls and not loader.per_delegate,
        "has its weights in a .ptd file": needs_weights_file(model) and not loader.weights,
        "keeps state": loader.state == "none" and has_state(model),
        "shares state between its methods": loader.state == "own" and shares_state(model),
        "shares no state between its methods": loader.state == "shared" and not shares_state(model),
    }
    needs = with_room(needs, "0", loader.per_delegate, 0)
    sizes = [
        ("planned bytes", *pair)
        for method, buffers in zip(model.methods, needs.buffers, strict=True)
        for pair in zip_longest(buffers, loader.methods[method.name][1:], fillvalue=0)
    ]
    sizes.append(("bytes of scratch memory", needs.scratch, loader.scratch))
    for at in question.build.widths:
        sizes.append(("bytes of the method pool", needs.pool[at], loader.pool[at]))
        sizes.append(("bytes to load", needs.load_temp[at], max(loader.temp[at], loader.scratch)))
    own = f"the loader of {loader.name}"
    problems = [
        *(f"{what}, which {own} does not provide for" for what, lacks in lacking.items() if lacks),
        *(f"needs {n:,} {what}, and {own} has {given:,}" for what, n, given in sizes if n > given),
    ]
    return next(iter(problems), "")
