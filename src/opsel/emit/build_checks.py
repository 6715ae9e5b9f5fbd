"""What `generate` refuses, and what it warns of."""

from collections.abc import Collection, Sequence

from opsel.emit.registry import registered_twice
from opsel.errors import MissingKernelsError, Note
from opsel.executorch import tree
from opsel.executorch.catalog import Catalog
from opsel.executorch.library import KernelLibrary
from opsel.files.terminal import counted, some_of
from opsel.selection.assignment import Assignment
from opsel.selection.selection import Selection

_GO_ON = (
    "Declare a kernel of your own with --provided NAME, or build anyway with --allow-gaps "
    "(in CMake, PROVIDED and ALLOW_GAPS)."
)


def release_notes(selection: Selection, catalog: Catalog) -> list[Note]:
    """Say where the result depends on tables that may not be those of the user's ExecuTorch."""
    release, notes = catalog.release, []
    if selection.include_all_operators and catalog.chosen and not catalog.root:
        text = f"Y stands for the operators that the libraries have in {release.label}"
        notes.append(Note(f"{text}; for another release, pass --executorch-version"))
    if not release.sources_were_read and (not catalog.root or tree.is_wheel(catalog.root)):
        text = (
            f"opsel knows {release.label} from its wheel, and takes the kernels' dtype switches "
            "from earlier releases. To read its own, pass its source tree to --executorch-root"
        )
        notes.append(Note(text))
    return notes


def refuse_gaps(assignment: Assignment, catalog: Catalog, declared: Collection[str]) -> None:
    """Raise `MissingKernelsError` for an operator with no kernel, or a call that is refused.

    Where no library is chosen, the user has shown own kernels for the `declared` operators.
    """
    own = () if catalog.chosen else declared
    missing = [
        f"{gap.operator}: {gap.problem}. {gap.fix}"
        for gap in assignment.unplaced
        if gap.operator not in own
    ]
    refused = [one.text for one in assignment.refusals if one.certain and one.operator not in own]
    if missing or refused:
        counts = [f"no kernel for {counted(len(missing), 'operator')}"] * bool(missing)
        counts += [f"{counted(len(refused), 'call')} would be refused"] * bool(refused)
        lines = [*missing, *refused, _GO_ON]
        raise MissingKernelsError(", and ".join(counts), hint="\n".join(lines))


def refuse_double_registration(whole: Sequence[KernelLibrary]) -> None:
    """Raise `MissingKernelsError` for a build that would abort before `main`."""
    if twice := registered_twice(whole):
        raise MissingKernelsError(
            f"{counted(len(twice), 'operator')} would be registered twice, which aborts",
            hint="\n".join(
                f"{operator}: in {first} and {second}" for operator, first, second in twice
            )
            + "\nPass one of the libraries to --kernels instead of linking it whole.",
        )


def whole_library_notes(
    assignment: Assignment, catalog: Catalog, whole: Sequence[KernelLibrary]
) -> list[Note]:
    """Warn of a double registration, which opsel can prevent only with `--kernels`."""
    shared = [
        operator
        for library in ([] if catalog.chosen else whole)
        for operator in assignment.share(library.name)
        if len(catalog.providers(operator)) > 1
    ]
    text = "may be registered twice: a library linked whole has it too. Pass --kernels."
    return [Note(f"{some_of(shared)} {text}", warning=True)] if shared else []
