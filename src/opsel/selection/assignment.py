"""Gives each selected operator to exactly one kernel library, or says why none can take it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from opsel.errors import Note, did_you_mean
from opsel.executorch.catalog import MACRO, Catalog
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.executorch.names import ATEN, OperatorName
from opsel.selection.refusals import KernelJudgement, Refusal, judge
from opsel.selection.selection import OperatorUse, Selection
from opsel.selection.specialised import serving_kernels, unserved, why_never_matched

MOST_WARNINGS = 20
"""Of each kind. `opsel check` lists the rest."""

_CONVOLUTIONS = frozenset(f"{base}{rank}d" for base in ("conv", "conv_transpose") for rank in "123")


class Placement(NamedTuple):
    """The library that an operator went to."""

    library: KernelLibrary
    kernels: tuple[Kernel, ...]
    """The kernels that get registered: one, unless the library specialises the operator."""
    use: OperatorUse


class Unplaced(NamedTuple):
    """An operator for which no offered library has a kernel."""

    operator: str
    problem: str
    fix: str
    available_in: tuple[str, ...]


class Assignment(NamedTuple):
    """Where each operator went, and what is known to go wrong there."""

    placed: Mapping[str, Placement]
    unplaced: tuple[Unplaced, ...]
    refusals: tuple[Refusal, ...] = ()
    """The calls that are refused by the library which got their operator."""
    passed_over: tuple[Refusal, ...] = ()
    """The calls whose refusal by an earlier library sent their operator on to a later one."""
    unmeasured: tuple[str, ...] = ()
    """The placed operators with a call that no measurement of the run's releases covers."""
    unswept: tuple[Refusal, ...] = ()
    """The calls of measured kernels whose own dtypes or ranks were never tried."""

    def library_of(self, operator: str) -> str | None:
        """Return the name of the library that got the operator, if any did."""
        return self.placed[operator].library.name if operator in self.placed else None

    def share(self, library: str) -> dict[str, Placement]:
        """Return the operators that the library got."""
        placed = self.placed.items()
        return {name: placement for name, placement in placed if placement.library.name == library}


def with_every_operator(selection: Selection, catalog: Catalog) -> Mapping[str, OperatorUse]:
    """Return the operators, with `Y` spelled out as all that the known libraries have."""
    if selection.every_operator is None:
        return selection.operators
    everything = dict.fromkeys(sorted(catalog.operator_names()), selection.every_operator)
    return {**everything, **selection.operators}


def assign(
    selection: Selection,
    catalog: Catalog,
    whole: Sequence[KernelLibrary] = (),
    forced: Mapping[str, str] | None = None,
) -> Assignment:
    """Give each operator to the first library that accepts all its calls.

    `forced` names the library of some operators. The libraries in `whole` are linked whole, so they
    have registered their operators already, whatever they accept.
    """
    registered = (catalog.prims, catalog.provided_library, *whole)
    placed: dict[str, Placement] = {}
    unplaced: list[Unplaced] = []
    refusals: list[Refusal] = []
    passed_over: list[Refusal] = []
    unmeasured: list[str] = []
    unswept: list[Refusal] = []
    operators = with_every_operator(selection, catalog) if catalog.chosen else selection.operators
    for operator, use in sorted(operators.items()):
        rule = (forced or {}).get(operator)
        named = operator in selection.operators
        # `Y` skips `custom_ops`: it registers itself, and only if the user links it.
        offered = (*catalog.drawn_on, catalog.macro) if named else catalog.drawn_on
        able = _able(registered, operator, use, rule)[:1] or _able(offered, operator, use, rule)
        if able:
            placed[operator], judgement, earlier = _most_accepting(able, operator, catalog)
            refusals += _with_other_libraries(judgement, placed[operator], catalog, rule)
            passed_over += earlier
            unswept += judgement.unswept
            if not judgement.measured:
                unmeasured.append(operator)
        elif named or rule:
            suggest = len(unplaced) < MOST_WARNINGS
            unplaced.append(_explain(operator, use, catalog, rule, suggest=suggest))
    return Assignment(
        placed, (*unplaced,), (*refusals,), (*passed_over,), (*unmeasured,), (*unswept,)
    )


def _able(
    libraries: Sequence[KernelLibrary], operator: str, use: OperatorUse, rule: str | None = None
) -> list[Placement]:
    """Return a placement in each library in which every call finds a kernel."""
    return [
        Placement(library, kernels, use)
        for library in libraries
        if operator in library.kernels and rule in (None, library.name)
        if (kernels := serving_kernels(library, operator, use))
    ]


def _most_accepting(
    able: Sequence[Placement], operator: str, catalog: Catalog
) -> tuple[Placement, KernelJudgement, list[Refusal]]:
    """Return the best placement, its judgement, and the refusals of the libraries before it."""
    judgements: list[KernelJudgement] = []
    for placement in able:
        judgements.append(judge(placement.library, operator, placement.use, catalog))
        if not any(judgements[-1].doubt):
            break
    best = min(range(len(judgements)), key=lambda index: judgements[index].doubt)
    earlier = [refusal for judgement in judgements[:best] for refusal in judgement.refusals]
    return able[best], judgements[best], earlier


def _with_other_libraries(
    judgement: KernelJudgement, placement: Placement, catalog: Catalog, rule: str | None
) -> Sequence[Refusal]:
    """Return the refusals. If another built-in library takes all the calls, each fix names it."""
    if not judgement.refusals:
        return ()
    operator, use = judgement.refusals[0].operator, placement.use
    for other in _able(catalog.built_in, operator, use):
        there = judge(other.library, operator, use, catalog)
        if there.measured and not there.refusals:
            hint = f" Or take this operator from {other.library.name}, which accepts the call"
            offered = rule or other.library in catalog.drawn_on
            hint += "." if offered else f": add --kernels {other.library.name}."
            return [refusal._replace(fix=refusal.fix + hint) for refusal in judgement.refusals]
    return judgement.refusals


def _explain(
    operator: str, use: OperatorUse, catalog: Catalog, rule: str | None, *, suggest: bool
) -> Unplaced:
    tried = dict.fromkeys([rule] if rule else (library.name for library in catalog.drawn_on))
    problem = f"no kernel in {', '.join(tried)}"
    for library in catalog.drawn_on:
        if rule in (None, library.name) and operator in library.kernels:
            calls = unserved(library, operator, use)
            problem = f"{library.name} has only specialised kernels, and {calls}"
            break
    able = _able(catalog.libraries, operator, use)
    elsewhere = tuple(dict.fromkeys(placement.library.name for placement in able))
    if elsewhere:
        action = "change the rule" if rule else f"add --kernels {elsewhere[0]}"
        fix = f"{' and '.join(elsewhere)} {'has' if len(elsewhere) == 1 else 'have'} it: {action}."
    elif catalog.providers(operator):
        fix = "Give it a kernel whose arg_meta matches the call, or one with `arg_meta: null`."
    else:
        fix = _without_any_kernel(operator, catalog, suggest=suggest)
    return Unplaced(operator, problem, fix, elsewhere)


def _without_any_kernel(operator: str, catalog: Catalog, *, suggest: bool) -> str:
    if other_releases := catalog.elsewhere(operator):
        return other_releases
    namespace, base, _ = OperatorName.split(operator)
    if namespace == ATEN and base in _CONVOLUTIONS:
        return "Export turns it into aten::convolution.out: select that."
    if namespace == "cadence":
        return (
            "Pass the YAML for your DSP to --kernels. Cadence's are in ExecuTorch's "
            "backends/cadence/aot: functions.yaml, functions_hifi.yaml and others."
        )
    if namespace == ATEN:
        advice = "Decompose it at export, or pass your own library's YAML to --kernels."
    else:
        advice = (
            "Pass its library's YAML to --kernels. "
            "If your own code registers it, name it with --provided."
        )
    near = suggest and did_you_mean(operator, catalog.operator_names() - {operator}, cutoff=0.85)
    return f"{advice} {near}" if near else advice


def assignment_notes(
    assignment: Assignment, catalog: Catalog, declared: Collection[str]
) -> list[Note]:
    """Return what `generate` and `inspect` say of an assignment."""
    missing = [
        f"{gap.operator}: {gap.problem if catalog.chosen else 'no known kernel'}. {gap.fix}"
        for gap in assignment.unplaced
        if catalog.chosen or gap.operator not in declared
    ]
    notes = _warnings(missing, "have no kernel")
    if by_macro := assignment.share(MACRO):
        text = f"{', '.join(by_macro)}: registered by macro. Link the target {MACRO} whole."
        notes.append(Note(text))
    for operator, placement in assignment.placed.items():
        notes += _specialisation_notes(operator, placement)
    return notes + refusal_notes(assignment, catalog)


def refusal_notes(assignment: Assignment, catalog: Catalog) -> list[Note]:
    """Return a warning for each refused call, and a note on each operator that was passed on."""
    certain_first = sorted(assignment.refusals, key=lambda refusal: not refusal.certain)
    notes = _warnings([refusal.text for refusal in certain_first], "calls are refused")
    for operator, refusal in {found.operator: found for found in assignment.passed_over}.items():
        library = assignment.library_of(operator)
        if catalog.chosen:
            notes.append(Note(f"{operator} goes to {library}: {refusal.cause}."))
        else:
            # Nothing says that the build has the later library, and most builds have only portable.
            text = f"{refusal.text} Or build with {library}: pass it to --kernels."
            notes.append(Note(text, warning=True))
    return notes


def _warnings(texts: Sequence[str], what_the_rest: str) -> list[Note]:
    shown = list(texts[:MOST_WARNINGS])
    if rest := len(texts) - len(shown):
        shown.append(f"{rest:,} more {what_the_rest}; `opsel check` lists all")
    return [Note(text, warning=True) for text in shown]


def _specialisation_notes(operator: str, placement: Placement) -> list[Note]:
    kernels, library = placement.library.kernels[operator], placement.library.name
    key = kernels[0].key
    if len(kernels) > 1:
        text = (
            f"has {len(kernels)} kernels for it; "
            "ExecuTorch's codegen (1.4.1, 1.5.1) refuses an operator with more than one"
        )
    elif key and (reason := why_never_matched(operator, key)):
        text = f"has a kernel that no call will find: {reason}"
    elif key and placement.use.any_dtype:
        text = f"serves only calls with {key}"
    else:
        return []
    return [Note(f"{operator}: {library} {text}", warning=True)]
