"""Does the build register each operator and delegate, and each only once?"""

import re
from collections.abc import Iterator
from itertools import combinations

from opsel.builds.binaries import SHARED_RUNTIME
from opsel.checking.question import ALL_DTYPES_ASSUMED, Question, operator_gap
from opsel.checking.result import Doubt, Finding, Gap
from opsel.errors import OpselError
from opsel.executorch.catalog import MACRO, PRIM
from opsel.files.terminal import some_of
from opsel.logs.advice import LINK_WHOLE
from opsel.pte.call_sites import call_sites_in
from opsel.selection.assignment import assign
from opsel.selection.selection import Selection

_ONLY_A_STRING = "the binary holds the name as a string, and no registration of it was found"
_DECLARE_IT = "If you know that the build registers it, say so with --provided."
_OTHER_LIBRARY = "If a shared library holds it, pass that to --against too."


def operator_findings(question: Question) -> Iterator[Finding]:
    """Judge by the registrations in the binaries or, with no binary, by what was selected."""
    build = question.build
    for name in question.wanted:
        if build.binaries and name not in build.registered:
            yield from _unregistered(name, question)
        elif not build.binaries and not build.describing(name):
            yield _missing(name, "not in the build", question)


def _unregistered(name: str, question: Question) -> Iterator[Finding]:
    build, catalog = question.build, question.loaded.catalog
    selected = bool(build.describing(name))
    if name in build.strings:
        # Code that fills the registry cannot be followed on every processor.
        can_see = any(binary.operators for binary in build.binaries)
        if name in catalog.provided or (selected and not can_see):
            return
        if not selected and (can_see or build.carried):
            yield _missing(name, f"not in the build; {_ONLY_A_STRING}", question)
        else:
            fix = _DECLARE_IT if selected else "Pass its selected_operators.yaml to --against too."
            yield Doubt("operator", _ONLY_A_STRING, fix, (name,))
    elif name in catalog.prims.kernels and _runtime_is_elsewhere(question):
        if build.records and not selected:
            yield _missing(name, "not in the build: it was not selected", question)
        elif not selected and ALL_DTYPES_ASSUMED not in question.assumed:
            problem = "the prim operators are in ExecuTorch's shared library, which was not given"
            yield Doubt("operator", problem, "Pass that library to --against too.", (name,))
    elif selected and name not in catalog.prims.kernels:
        _require_readable(name, question)
        problem = "selected, but not in the binary: the linker dropped its registration"
        yield _missing(name, problem, question, f"{LINK_WHOLE} {_OTHER_LIBRARY}")
    else:
        _require_readable(name, question)
        unselected = ": it was not selected" if build.records and not selected else ""
        yield _missing(name, f"not in the build{unselected}", question)


def _runtime_is_elsewhere(question: Question) -> bool:
    binaries, prims = question.build.binaries, question.loaded.catalog.prims.kernels
    is_here = any(re.fullmatch(SHARED_RUNTIME, binary.file_name) for binary in binaries)
    has_prims = not question.build.registered.isdisjoint(prims)
    return any(binary.loads_runtime for binary in binaries) and not is_here and not has_prims


def _require_readable(name: str, question: Question) -> None:
    for member in (member for binary in question.build.binaries for member in binary.unreadable):
        raise OpselError(
            f"cannot tell whether it registers {name}: -flto has encoded its strings",
            where=member,
            hint="Pass the linked binary, or the build's selected_operators.yaml.",
        )


def _missing(name: str, problem: str, question: Question, fix: str = "") -> Gap:
    gap = operator_gap(question.loaded, "operator", name, problem, fix or _fix(name, question))
    return gap._replace(available_in=tuple(question.loaded.catalog.providers(name)))


def _fix(name: str, question: Question) -> str:
    known = assign(Selection({name: question.wanted[name]}), question.loaded.catalog)
    library = known.library_of(name)
    if library == MACRO:
        return f"It registers itself by macro: link the target {MACRO} whole."
    if library == PRIM:
        fix = "It is a prim operator: link the target executorch whole, with it selected."
        return f"{fix} {_OTHER_LIBRARY}" if question.build.binaries else fix
    if library:
        return f"Rebuild with it selected; {library} has its kernel."
    return f"It has {known.unplaced[0].problem}. {known.unplaced[0].fix}"


def backend_findings(question: Question) -> Iterator[Finding]:
    """Judge the delegates. A selection knows only whether one of its models needed each."""
    build, loaded = question.build, question.loaded
    for name, needed_by in loaded.selection.backends.items():
        fix = f"Link {loaded.catalog.backend_target(name) or 'the library that has it'} whole."
        expected = any(
            name in record.selection.backends or name in record.catalog.provided
            for record in build.records
        )
        if name in build.registered or (expected and not build.binaries):
            continue
        if name in build.strings:
            if name not in loaded.catalog.provided:
                yield Doubt("backend", _ONLY_A_STRING, _DECLARE_IT, (name,))
            continue
        if build.binaries:
            _require_readable(name, question)
            problem, fix = "the delegate is not in the build", f"{fix} {_OTHER_LIBRARY}"
        elif all(record.knows_backends for record in build.records):
            problem = "no model of the build needed this delegate"
            fix += " If it is linked anyway, check against the binary."
        else:
            problem = "the selection does not record its delegates"
            yield Doubt("backend", problem, "Pass the binary to --against too.", (name,))
            continue
        calls = tuple(call_sites_in(loaded.programs, name))
        yield Gap("backend", name, problem, fix, tuple(sorted(needed_by)), calls=calls)


def duplicate_findings(question: Question) -> Iterator[Gap]:
    """Find the operators that two parts of the build register, whether or not they are needed."""
    build = question.build
    records = build.carried if build.binaries else [found for found in build.given if found.stored]
    pairs = [
        *((f"two members of {part.where}", part.registered_twice) for part in build.binaries),
        *(
            (f"{first.where} and {second.where}", first.operators & second.operators)
            for first, second in combinations(build.binaries, 2)
        ),
        *(
            (_both(first.label, second.label), first.generated & second.generated)
            for first, second in combinations(records, 2)
        ),
    ]
    for both, names in pairs:
        if operators := sorted(name for name in names if "::" in name):
            problem = f"{both} both register {some_of(operators)}, which aborts before main"
            fix = "Link only one of them. If they never run together, check against each alone."
            yield Gap("duplicate", operators[0], problem, fix)


def _both(first: str, second: str) -> str:
    return f"two selections in {first}" if first == second else f"{first} and {second}"
