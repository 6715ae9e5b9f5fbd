"""All that is known of one build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from opsel.builds.binaries import Binary
from opsel.builds.recorded import RecordedBuild
from opsel.pte.memory import POINTER_SIZES
from opsel.selection.delegated import Nodes
from opsel.selection.selection import OperatorUse
from opsel.selection.stored.nodes import parse_nodes


@dataclass(frozen=True)
class ShippedBuild:
    """One executable, one ABI of an app, or only the selections that describe one."""

    name: str
    """Its ABI or its first file, which tells it from the run's other builds."""
    binaries: tuple[Binary, ...]
    carried: tuple[RecordedBuild, ...]
    """The records and the ELF notes in the binaries."""
    given: tuple[RecordedBuild, ...]
    """The stored selections and the other selectors beside them."""

    @property
    def records(self) -> tuple[RecordedBuild, ...]:
        return self.carried + self.given

    @cached_property
    def registered(self) -> frozenset[str]:
        """The operators and delegates of which a registration was found."""
        return frozenset(name for binary in self.binaries for name in binary.registered)

    @cached_property
    def strings(self) -> frozenset[str]:
        """The names that the binaries hold, with no registration to be found."""
        held = frozenset(name for binary in self.binaries for name in binary.strings)
        return held - self.registered

    @property
    def pruned_delegates(self) -> Sequence[tuple[str, Nodes | None]]:
        """Each pruned delegate with its nodes. The mark in its own code outranks a record."""
        marks = parse_nodes(mark for binary in self.binaries for mark in sorted(binary.pruned))
        return marks or [pruned for found in self.records for pruned in found.record.pruned]

    @cached_property
    def widths(self) -> list[int]:
        """The positions in `POINTER_SIZES` that apply: all, unless a binary states its size."""
        known = {binary.pointer_size for binary in self.binaries} - {None}
        return [at for at, size in enumerate(POINTER_SIZES) if size in known or not known]

    def describing(self, operator: str) -> list[RecordedBuild]:
        """Return the records that list the operator. A binary's own outrank those beside it."""
        carried, given = (
            [record for record in records if record.lists(operator)]
            for records in (self.carried, self.given)
        )
        return carried or given

    def described_by(
        self, record: RecordedBuild, uses: Mapping[str, OperatorUse]
    ) -> dict[str, OperatorUse]:
        """Return those of `uses` that this record speaks for."""
        return {
            name: use
            for name, use in uses.items()
            if any(record is found for found in self.describing(name))
        }
