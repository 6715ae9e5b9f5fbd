"""Does the dtype table that the kernels were compiled with allow every call?"""

from collections.abc import Iterator, Mapping

from opsel.builds.recorded import RecordedBuild
from opsel.builds.unrecorded import surely_allows, widest_table
from opsel.checking.question import ALL_DTYPES_ASSUMED, Question, operator_gap
from opsel.checking.result import Doubt, Finding, Gap
from opsel.executorch.dtypes import ALL_DTYPES, dtype_names
from opsel.executorch.switches import DtypeTable
from opsel.pruning.dtype_table import refused_dtypes
from opsel.selection.selection import OperatorUse

_IF_UNPRUNED = f"If its kernels were not pruned by dtype, pass --assume {ALL_DTYPES_ASSUMED}."
_ADD_THE_SELECTION = f"Pass the build's selected_operators.yaml to --against too. {_IF_UNPRUNED}"


def dtype_findings(question: Question) -> Iterator[Finding]:
    """Yield a gap for each dtype that a recorded table lacks, and a doubt where there is none."""
    for finding in compare_dtypes(question):
        if isinstance(finding, Gap) or ALL_DTYPES_ASSUMED not in question.assumed:
            yield finding


def compare_dtypes(question: Question) -> Iterator[Finding]:
    """Do as `dtype_findings` does, with nothing assumed."""
    uses, build = _with_known_dtypes(question), question.build
    for name in uses:
        if not build.describing(name):
            yield Doubt(
                "dtype", "the build does not record its dtypes", _ADD_THE_SELECTION, (name,)
            )
    for record in build.records:
        yield from _against_record(build.described_by(record, uses), record, question)


def _against_record(
    uses: Mapping[str, OperatorUse], built: RecordedBuild, question: Question
) -> Iterator[Finding]:
    # Kernels that register themselves are pruned only if opsel was given their source.
    unpruned = built.self_registered - built.record.scanned.keys()
    uses = {name: use for name, use in uses.items() if name not in unpruned}
    if built.stored and not built.stored.by_opsel:
        problem = f"opsel did not write {built.label}, so the build's dtypes are not known"
        yield from (Doubt("dtype", problem, _IF_UNPRUNED, (name,)) for name in uses)
        return
    table = built.record.dtypes or widest_table(built)
    foreign = _registered_otherwise(built, question)
    for name, use in uses.items():
        if name in foreign:
            problem = (
                f"the binary lacks {foreign[name]}, which the selection in {built.label} has, so "
                "its kernels may come from another build"
            )
            yield Doubt("dtype", problem, f"Link all of the selection. {_IF_UNPRUNED}", (name,))
        elif gap := _gap(name, use, table, built, question):
            yield gap
        elif not built.record.dtypes and not surely_allows(built, name, use):
            problem = f"{built.label} does not record which dtypes its build allowed"
            fix = f"Run the model on that build, or build it again. {_IF_UNPRUNED}"
            yield Doubt("dtype", problem, fix, (name,))


def _registered_otherwise(built: RecordedBuild, question: Question) -> dict[str, str]:
    """Map each operator of a share that the binaries hold only in part to one that they lack."""
    build = question.build
    sought = {*question.wanted, *question.loaded.catalog.operator_names()} if build.binaries else ()
    lacking = built.generated.intersection(sought) - build.registered - build.strings
    shares = [set(library.kernels) for library in built.record.chosen] or [built.generated]
    return {name: min(lacking & share) for share in shares if lacking & share for name in share}


def _with_known_dtypes(question: Question) -> dict[str, OperatorUse]:
    """Leave out the prims, and the operators that only a log names, which asks for no dtype."""
    logs = {error.log for error in question.loaded.log_errors}
    uses = {}
    for name, use in question.wanted.items():
        by_name = {origin.selector for origin in use.origins if origin.dtypes is None}
        known = use._replace(any_dtype=False) if logs and by_name <= logs else use
        if (known.any_dtype or known.keys) and name not in question.loaded.catalog.prims.kernels:
            uses[name] = known
    return uses


def _gap(
    name: str, use: OperatorUse, table: DtypeTable, built: RecordedBuild, question: Question
) -> Gap | None:
    def refused(calls: OperatorUse) -> list[str]:
        return dtype_names(refused_dtypes(table, name, calls, built.catalog, built.record.scanned))

    if not (missing := refused(use)):
        return None
    if use.any_dtype:
        has = ", ".join(dtype for dtype in dtype_names(ALL_DTYPES) if dtype not in missing)
        problem = f"any dtype is asked for, and the build has only {has or 'none'}"
        fix = "Rebuild with it selected by name, or check a model or its dtypes instead."
        keys = []
    else:
        listed = ", ".join(f'"{dtype}"' for dtype in missing)
        problem = f"the build lacks {', '.join(missing)}"
        fix = f"""Rebuild with the model selected, or '{{"{name}": [{listed}]}}'."""
        keys = [key for key, facts in use.keys.items() if refused(use._replace(keys={key: facts}))]
    gap = operator_gap(question.loaded, "dtype", name, problem, fix, keys)
    return gap._replace(dtypes=tuple(missing))
