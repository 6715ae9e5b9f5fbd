"""What the loaders of one run share: its options, and what they report back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from opsel.errors import Note
from opsel.executorch.catalog import Catalog
from opsel.executorch.dtypes import DType
from opsel.executorch.keys import KernelKey
from opsel.files.reading import Data
from opsel.pte.memory import MethodMemory
from opsel.pte.model import Model
from opsel.selection.selection import OperatorUse

if TYPE_CHECKING:
    from opsel.executorch.resolve import Resolver
    from opsel.logs.errors import LoggedError
    from opsel.selection.stored.reader import StoredSelection


class Context:
    def __init__(
        self,
        catalog: Catalog,
        *,
        allow_unknown: bool = False,
        dtypes: Iterable[DType] = (),
        as_built: bool = False,
        keep_programs: bool = False,
        skip_folder: str | None = None,
        progress: Callable[[int, str], None] | None = None,
        on_program: Callable[[str, Data], None] | None = None,
    ) -> None:
        self.catalog = catalog
        self.allow_unknown = allow_unknown
        self.as_built = as_built
        """Whether to read a `selected_operators.yaml` as codegen did, and not as it was meant."""
        self.keep_programs = keep_programs
        self.skip_folder = skip_folder
        self.progress = progress
        self.on_program = on_program
        """Gets each model's selector and bytes."""
        self._allow_list = tuple(map(KernelKey.for_dtype, dtypes))
        self.pruned_prims = False
        """Whether some selector was written for a build that has only the selected prims."""
        self.knows_backends = False
        """Whether some selector is of a kind that records delegates."""
        self.declared: set[str] = set()
        """Operators of the kernel-library YAMLs among the selectors."""
        self.notes: list[Note] = []
        self.stored: list[StoredSelection] = []
        """Each `selected_operators.yaml` among the selectors."""
        self.memory: list[tuple[str, tuple[MethodMemory, ...]]] = []
        self.log_errors: list[LoggedError] = []
        self.programs: list[tuple[str, Model]] = []

    @cached_property
    def resolver(self) -> Resolver:
        from opsel.executorch.resolve import Resolver

        return Resolver(self.catalog, self.notes)

    def use(
        self, selector: str, keys: Iterable[KernelKey] = (), typed: str | None = None
    ) -> OperatorUse:
        """Return a use by name. Without keys, it gets the dtypes of `--dtypes`, or else all."""
        return OperatorUse.requested(tuple(keys) or self._allow_list, selector, typed)
