"""What `generate` refuses, and what it warns of."""

from __future__ import annotations

from collections.abc import Sequence

from opsel.emit.registry import registered_twice
from opsel.errors import MissingKernelsError, Note
from opsel.executorch import tree
from opsel.executorch.catalog import Catalog
from opsel.executorch.library import KernelLibrary
from opsel.files.terminal import counted, some_of
from opsel.selection.assignment import Assignment
from opsel.selection.selection import Selection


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


def refuse_device_failures(
    assignment: Assignment, catalog: Catalog, whole: Sequence[KernelLibrary]
) -> None:
    """Raise `MissingKernelsError` for a build that could not load a model, or would abort."""
    if catalog.chosen and assignment.unplaced:
        raise MissingKernelsError(
            f"no kernel for {counted(len(assignment.unplaced), 'operator')}",
            hint="\n".join(
                f"{gap.operator}: {gap.problem}. {gap.fix}" for gap in assignment.unplaced
            ),
        )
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
