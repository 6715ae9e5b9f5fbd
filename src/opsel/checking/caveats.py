"""Says what an answer rests on, what it leaves unchecked, and what else the user should know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations

from opsel.binary.image import BinaryRole
from opsel.checking.build import CheckedBuild
from opsel.checking.built_selection import BuiltSelection
from opsel.checking.explained_logs import LINK_WHOLE
from opsel.checking.gaps import Findings
from opsel.executorch.catalog import Catalog
from opsel.executorch.release import DEFAULT_RELEASE
from opsel.files.terminal import counted, some_of
from opsel.selection.assignment import Assignment, refusal_notes
from opsel.selection.loading import Loaded
from opsel.selection.refusals import judge


class Caveats:
    """Collects the caveats of every build in a run."""

    def __init__(self, loaded: Loaded) -> None:
        self.rests_on: list[str] = []
        self.not_checked: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.dtypes_checked = True
        self._loaded = loaded
        self._wanted = loaded.selection.operators

    def add_libraries(self, findings: Findings) -> None:
        """Add the caveats of a check that had no build."""
        catalog = self._loaded.catalog
        used = {
            placement.library.name: placement.library
            for assignment, _ in findings.assignments
            for placement in assignment.placed.values()
        }
        own = [
            name
            for name, library in used.items()
            if library in catalog.chosen and not catalog.is_executorchs(library)
        ]
        self.rests_on.append(f"the kernel tables of {catalog.release.label}")
        self.rests_on += [f"the YAML of {name}" for name in own]
        self.not_checked.append("what is linked")
        self.dtypes_checked = False
        if self._loaded.selection.include_all_operators:
            self.notes.append("Y names no operator. Pass the models that must run.")
        self._add_kernels(findings)

    def add_build(self, build: CheckedBuild, findings: Findings) -> None:
        """Add the caveats of one build."""
        for built in build.selections:
            self.rests_on.append(
                "the stored selection" if built.stored else "the build's selectors"
            )
        if build.binaries:
            self._add_binaries(build)
        else:
            self.not_checked.append("what is linked")
            self._add_several_selections(build)
        for built in (*build.selections, *build.carried):
            self._add_selection(built, build)
        for selections in (build.selections, build.carried):
            self._add_selected_twice([built for built in selections if built.stored])
        self._add_kernels(findings)
        for assignment, catalog in findings.assignments:
            if assignment.placed:
                self.rests_on.append(f"the tables of {catalog.release.label}")
            if not catalog.chosen:
                self._add_other_libraries(assignment, catalog)

    def _add_several_selections(self, build: CheckedBuild) -> None:
        labels = [built.label for built in build.selections if built.stored]
        if len(labels) > 1:
            self.notes.append(f"Taken as parts of one program: {some_of(labels)}.")

    def _add_other_libraries(self, assignment: Assignment, catalog: Catalog) -> None:
        """Where a build does not name its libraries, any that has the operator may be linked."""
        reported = {found.operator for found in (*assignment.refusals, *assignment.passed_over)}
        for name, placement in assignment.placed.items():
            others = [library for library in catalog.built_in if name in library.kernels]
            if name in reported or placement.library not in others:
                continue
            for library in others:
                for refusal in judge(library, name, placement.use, catalog).refusals[:1]:
                    self.warnings.append(
                        f"{refusal.text} Pass the build's --kernels, to say whether it takes the "
                        f"operator from {library.name}."
                    )

    def _add_kernels(self, findings: Findings) -> None:
        failed = {gap.name for gap in findings.gaps}
        unmeasured: set[str] = set()
        for assignment, catalog in findings.assignments:
            doubtful = assignment._replace(
                refusals=tuple(found for found in assignment.refusals if not found.certain),
                passed_over=tuple(
                    found for found in assignment.passed_over if found.operator not in failed
                ),
            )
            for note in refusal_notes(doubtful, catalog):
                (self.warnings if note.warning else self.notes).append(note.text)
            unmeasured.update(assignment.unmeasured)
            unmeasured.update(unplaced.operator for unplaced in assignment.unplaced)
            unmeasured.update(refusal.operator for refusal in doubtful.refusals)
        # An operator that was given by name alone has no call to judge.
        unmeasured.update(name for name, use in self._wanted.items() if use.any_dtype)
        if unmeasured := unmeasured - failed:
            self.not_checked.append(f"which calls {_few(unmeasured, 'kernel')} will take")
        if self._loaded.selection.backends:
            self.not_checked.append("what delegates run")
        if provided := self._loaded.catalog.provided & self._wanted.keys():
            self.not_checked.append(f"that your code registers {_few(provided, 'operator')}")

    def _add_selection(self, built: BuiltSelection, build: CheckedBuild) -> None:
        listed = {name for name in self._wanted if built.lists(name)}
        release, given = built.catalog.release, self._loaded.catalog.release
        if given not in (release, DEFAULT_RELEASE):
            self.warnings.append(
                f"{built.label} was made for {release.label}, so {given.label} is not used"
            )
        if built.stored and not built.stored.by_opsel:
            self.not_checked.append("its dtype header")
            self.notes.append(
                f"opsel did not write {built.label}, so the dtypes are those that opsel's dtype "
                "header would allow for it. That is assumed: ExecuTorch's own header allows fewer."
            )
        elif built.stored and not built.stored.build:
            self.notes.append(
                f"{built.label} records no libraries and no release, so {release.label} is "
                "assumed. Generate it again with the next build."
            )
        if unpruned := listed & built.self_registered:
            self.not_checked.append(f"the dtypes of {_few(unpruned, 'operator')}")
            self.notes.append(
                "Assumed to have every dtype, since they are linked whole or provided: "
                f"{some_of(sorted(unpruned))}."
            )
        if not build.binaries:
            self._add_unlinked(built, listed)

    def _add_unlinked(self, built: BuiltSelection, listed: set[str]) -> None:
        """Add what only a binary could have settled."""
        prims = listed & built.catalog.prims.kernels.keys() - built.selection.operators.keys()
        if prims and not built.selection.include_all_operators:
            self.not_checked.append("the runtime's prims")
            self.notes.append(
                "Taken as present, since a runtime has every prim operator unless it was built "
                f"with selected_prim_ops.h: {', '.join(sorted(prims))}."
            )
        if not built.catalog.chosen:
            self._add_unknown_libraries(built, listed - built.self_registered)
        if self._loaded.selection.backends and not built.knows_backends:
            self.notes.append("The build does not record its delegates. Check the binary for them.")

    def _add_unknown_libraries(self, built: BuiltSelection, listed: set[str]) -> None:
        providers = {name: built.catalog.providers(name) for name in sorted(listed)}
        if unknown := [name for name, libraries in providers.items() if not libraries]:
            self.notes.append(
                "Selected, but in no known library, so codegen may have dropped it: "
                f"{', '.join(unknown)}. Pass the build's --kernels to be sure."
            )
        usual = {"portable", built.catalog.prims.name}
        others = {found[0] for found in providers.values() if found and usual.isdisjoint(found)}
        if others:
            self.notes.append(
                f"The selection names no libraries, so the build is assumed to link "
                f"{' and '.join(sorted(others))}. Pass its --kernels to be sure."
            )

    def _add_binaries(self, build: CheckedBuild) -> None:
        self.rests_on.append("the names in the binary")
        if build.carried:
            self.rests_on.append("its ELF note")
        self._add_unseen_dtypes(build)
        if elsewhere := [name for name in self._wanted if build.takes_from_runtime(name)]:
            self.not_checked.append("the runtime's prims")
            self.notes.append(
                "Taken as present, since the binary loads ExecuTorch's shared library, which "
                f"registers the prim operators: {', '.join(elsewhere)}."
            )
        used = {*self._wanted, *self._loaded.selection.backends}
        unlinked = [
            part for part in build.binaries if part.role is BinaryRole.OBJECT and part.names & used
        ]
        if unlinked:
            self.not_checked.append("what the linker keeps")
            files = some_of([binary.where for binary in unlinked])
            flags = LINK_WHOLE.replace("LIB", files) if len(unlinked) == 1 else LINK_WHOLE
            self.notes.append(
                f"Not linked yet, and no code refers to a registration: {files}. {flags}"
            )
        for binary in build.binaries:
            if binary.misleading_magic:
                self.warnings.append(
                    f"{binary.where} starts like a program and has no valid header, so it was "
                    "searched as raw bytes"
                )
        if not any(binary.is_executorch for binary in build.binaries):
            files = some_of([binary.where for binary in build.binaries])
            self.notes.append(
                f"No known operator at all is in {files}. A compressed or encrypted image "
                "cannot be searched."
            )
        self._add_linked_twice(build)

    def _add_unseen_dtypes(self, build: CheckedBuild) -> None:
        """Add the operators whose dtypes no selection vouches for."""
        vouching = [
            *build.selections,
            *(note for note in build.carried if self._holds(note, build)),
        ]
        unseen = [
            name
            for name in self._wanted
            if build.holds(name) and name not in build.prims
            if not any(built.lists(name) for built in vouching)
        ]
        if not build.selections and not build.carried:
            self.dtypes_checked = False
            self.not_checked.append("dtypes")
            self.notes.append(
                "The dtypes of a binary cannot be seen without opsel's ELF note, and there is "
                "none. Check against its selected_operators.yaml too."
            )
        elif unseen:
            self.dtypes_checked = False
            self.not_checked.append(f"the dtypes of {_few(unseen, 'operator')}")

    def _holds(self, note: BuiltSelection, build: CheckedBuild) -> bool:
        """Return whether the note's registrations were linked, and warn if they were not."""
        sought = {*self._wanted, *self._loaded.catalog.operator_names()}
        dropped = sorted(name for name in note.generated() & sought if not build.holds(name))
        if dropped:
            self.warnings.append(
                f"the note in {note.label} lists {some_of(dropped)}, which the binary does not "
                "register, so it may not describe the kernels that were linked"
            )
        return not dropped

    def _add_linked_twice(self, build: CheckedBuild) -> None:
        first_holders: dict[str, str] = {}
        for binary in build.binaries:
            self._warn_twice(f"two members of {binary.where}", binary.registered_twice)
            repeated = defaultdict(list)
            for name in binary.names:
                if name in first_holders:
                    repeated[first_holders[name]].append(name)
                first_holders.setdefault(name, binary.where)
            for first in sorted(repeated):
                self._warn_twice(f"{first} and {binary.where}", repeated[first])
        programs = [
            part.where for part in build.binaries if part.role is BinaryRole.PROGRAM and part.names
        ]
        if len(programs) > 1:
            self.warnings.append(
                f"{some_of(programs)} were taken as one build, but two programs share no "
                "operators. Check against each in a run of its own."
            )

    def _add_selected_twice(self, selections: Iterable[BuiltSelection]) -> None:
        for first, second in combinations(selections, 2):
            both = f"{first.label} and {second.label}"
            if first.label == second.label:
                both = f"two selections in {first.label}"
            self._warn_twice(both, first.shared_with(second))

    def _warn_twice(self, both: str, names: Collection[str]) -> None:
        if operators := sorted(name for name in names if "::" in name):
            self.warnings.append(
                f"{both} both register {some_of(operators)}. A program that registers an operator "
                "twice aborts before main."
            )


def _few(names: Collection[str], noun: str) -> str:
    """Name one, and count more, so that the line stays short."""
    return min(names) if len(names) == 1 else counted(len(names), noun)
