"""Which source files a selection needs. A file is dropped only when it is known to be unused."""

from collections.abc import Collection, Iterable
from functools import cache, cached_property

from opsel.cxx.definitions import DefinitionKind
from opsel.cxx.references import PlacedDefinition, References
from opsel.pruning.side_effects import acts_alone, may_be_a_hook, runs_code


def needed_sources(
    references: References,
    *,
    wanted: Collection[str],
    known: Collection[str],
    kept: Iterable[str],
    all_located: bool,
) -> set[str]:
    """Return the paths of the sources that must be compiled.

    `wanted` are the selected kernels' functions, and `known` those of every known kernel.
    `all_located` is true if the function of every selected operator is known. If it is false,
    any unknown function may be a selected kernel, so its file is kept.
    """
    files = _Files(references, known)
    roots = {node.unit for name in wanted for node in references.exporting(name)}
    roots = files.units & {*roots, *kept}
    for unit in sorted(files.units - roots):
        # Keep a file that no known kernel uses: its caller must be in code that was not read.
        if (
            not files.serves_a_kernel(unit)
            or files.matters_by_itself(unit)
            or (not all_located and any(_may_be_a_kernel(n, known) for n in references.own(unit)))
        ):
            roots.add(unit)
    return files.with_all_they_use(roots)


class _Files:
    """Answers questions about source files, and reads the bodies of as few as it can."""

    def __init__(self, references: References, known: Collection[str]) -> None:
        self._references = references
        self._known = known
        self.units = references.sources.units.keys() - references.sources.companions
        self._kernels = {
            node for name in known for node in references.exporting(name) if node.unit in self.units
        }
        self._kernel_files = {node.unit for node in self._kernels}
        self._serving = set(self._kernel_files)
        self._used_by = cache(self._find_used_by)
        self._header_acts = cache(self._find_header_acts)

    def with_all_they_use(self, units: Iterable[str]) -> set[str]:
        """Return the files, and all that they call into."""
        seen = set(units)
        pending = list(seen)
        while pending:
            found = self._used_by(pending.pop()) - seen
            seen |= found
            pending += found
        return seen

    def serves_a_kernel(self, unit: str) -> bool:
        """Return whether the file holds a known kernel, or a file that holds one needs it."""
        if unit not in self._serving:
            names = {name for node in self._references.own(unit) for name in node.definition.names}
            files = self._references.sources.files
            mentions = {
                user: sum(name in files[user].text for name in names) for user in self._kernel_files
            }
            # Try first the files that mention its names most: one user is enough.
            for user in sorted(mentions, key=mentions.__getitem__, reverse=True):
                self._serving |= self.with_all_they_use([user])
                if unit in self._serving:
                    break
        return unit in self._serving

    def matters_by_itself(self, unit: str) -> bool:
        """Return whether dropping the file could change the binary without a link error."""
        references = self._references
        own = references.own(unit)
        if any(acts_alone(references, node, self._known) for node in own):
            return True
        if any(map(self._header_acts, references.sources.units[unit][1:])):
            return True
        if unit not in self._kernel_files:
            return False
        hooks = {node for node in set(own) - self._kernels if may_be_a_hook(references, node)}
        if hooks:
            hooks -= references.reachable(self._kernels & set(own), lambda node: node.unit == unit)
        return bool(hooks) and not hooks <= self._used_by_kernels

    @cached_property
    def _used_by_kernels(self) -> set[PlacedDefinition]:
        return self._references.reachable(self._kernels, lambda node: node.unit in self.units)

    def _find_used_by(self, unit: str) -> set[str]:
        """Return the files that this one calls into. It is compiled whole, so all of it counts."""
        references = self._references
        inside = references.reachable(references.own(unit), lambda node: node.unit == unit)
        return {used.unit for node in inside for used in references.used_by(node)} & self.units

    def _find_header_acts(self, path: str) -> bool:
        """Return whether a header defines an object that each including file constructs."""
        definitions = self._references.sources.files[path].definitions
        return any(
            found.form is DefinitionKind.VARIABLE and runs_code(found) for found in definitions
        )


def _may_be_a_kernel(node: PlacedDefinition, known: Collection[str]) -> bool:
    definition = node.definition
    return (
        not definition.internal
        and definition.form in (DefinitionKind.FUNCTION, DefinitionKind.EXPANSION)
        and definition.names.isdisjoint(known)
    )
