"""All that is known of one build, and what follows from it for one name."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from opsel.checking.binary import SHARED_RUNTIME, Binary
from opsel.checking.built_selection import BuiltSelection


class CheckedBuild(NamedTuple):
    """One ABI of an app, one program, or only the selections that describe one."""

    name: str
    """Its ABI or its program, which tells it from the run's other builds."""
    selections: tuple[BuiltSelection, ...]
    """Those that the user gave."""
    binaries: tuple[Binary, ...]
    carried: tuple[BuiltSelection, ...]
    """The selections in the binaries' ELF notes. A note shows what was selected. Only a name in
    the binary shows what was linked, since a linker can keep the note and drop the rest."""
    prims: frozenset[str]

    def holds(self, name: str) -> bool:
        """Return whether a binary registers this operator or delegate."""
        return any(name in binary.names for binary in self.binaries)

    def why_rejected(self, name: str) -> str | None:
        """Return why a name that stands in a binary does not count as registered."""
        return next((part.rejected[name] for part in self.binaries if name in part.rejected), None)

    def describing(self, operator: str) -> list[BuiltSelection]:
        """Return the selections, given or carried, that list the operator."""
        return [built for built in (*self.selections, *self.carried) if built.lists(operator)]

    def takes_from_runtime(self, operator: str) -> bool:
        """Return whether this is a prim of ExecuTorch's shared library, which was not given."""
        if operator not in self.prims or not any(part.loads_runtime for part in self.binaries):
            return False
        return not any(
            part.names & self.prims or re.fullmatch(SHARED_RUNTIME, os.path.basename(part.where))
            for part in self.binaries
        ) and (not self.carried or bool(self.describing(operator)))

    def has_backend(self, name: str) -> bool | None:
        """Return whether the delegate is linked. A selection knows only whether it was needed."""
        if self.binaries:
            return self.holds(name)
        for built in self.selections:
            expected = name in built.selection.backends or name in built.catalog.provided
            if expected or not built.knows_backends:
                return None
        return False
