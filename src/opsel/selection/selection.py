"""A selection: operators with their dtypes, and who selected each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch.backends import WITH_NODES
from opsel.executorch.dtypes import DType, dtypes_text
from opsel.executorch.keys import ANY_KEY, KernelKey, KeyTensor
from opsel.files.terminal import counted
from opsel.selection.delegated import DelegateUse


class ScalarKind(str, Enum):
    BOOL = "bool"
    INT = "int"
    FLOAT = "float"


class CallFacts(NamedTuple):
    """What a kernel key leaves out about its calls, and a dtype switch may depend on."""

    scalars: frozenset[ScalarKind]
    list_dtypes: frozenset[DType]
    """The dtypes that only the later elements of a tensor list have."""
    observed: bool
    """False where the key came without its calls, so that a list may hold anything."""
    listed: frozenset[tuple[int, KeyTensor]] = frozenset()
    """Each distinct element of a tensor list, with the list's position among the key's tensors."""
    has_empty: bool = False
    """True if a call's first argument or result may be empty, so that it may return early."""
    guessed: frozenset[ScalarKind] = frozenset()
    """The kinds among `scalars` that were not seen, and that an older file cannot rule out."""
    modes: frozenset[str] = frozenset()
    """The modes of `pte/modes.py` that some call is in."""

    @property
    def seen_scalars(self) -> frozenset[ScalarKind]:
        return self.scalars - self.guessed

    def merge(self, other: CallFacts) -> CallFacts:
        return CallFacts(
            self.scalars | other.scalars,
            self.list_dtypes | other.list_dtypes,
            self.observed and other.observed,
            self.listed | other.listed,
            self.has_empty or other.has_empty,
            (self.guessed | other.guessed) - self.seen_scalars - other.seen_scalars,
            self.modes | other.modes,
        )


UNKNOWN_CALLS = CallFacts(frozenset(ScalarKind), frozenset(), observed=False)


class Origin(NamedTuple):
    """One selector's request for one operator."""

    selector: str
    dtypes: frozenset[DType] | None = None
    """`None` means that every dtype is needed."""
    method: str | None = None
    calls: int = 0
    typed: str | None = None
    """The name as it was typed, where it resolved to another."""


class OperatorUse(NamedTuple):
    any_dtype: bool
    keys: Mapping[KernelKey, CallFacts]
    """The keys stay even with `any_dtype`, since a specialised library must serve each."""
    origins: frozenset[Origin]

    @classmethod
    def requested(
        cls, keys: Iterable[KernelKey] | None, selector: str, typed: str | None = None
    ) -> OperatorUse:
        """Return the use of an operator that was selected by name. No keys means any dtype."""
        facts = dict.fromkeys(keys or (), UNKNOWN_CALLS)
        use = cls(not facts, MappingProxyType(facts), frozenset())
        return use._replace(origins=frozenset({Origin(selector, use.dtypes, typed=typed)}))

    @classmethod
    def union(cls, uses: Iterable[OperatorUse]) -> OperatorUse:
        any_dtype = False
        keys: dict[KernelKey, CallFacts] = {}
        origins: set[Origin] = set()
        for use in uses:
            any_dtype |= use.any_dtype
            origins |= use.origins
            for key, facts in use.keys.items():
                keys[key] = keys[key].merge(facts) if key in keys else facts
        return cls(any_dtype, MappingProxyType(keys), frozenset(origins))

    @property
    def dtypes(self) -> frozenset[DType] | None:
        """The dtypes as selected, before widening. `None` means that every dtype is needed."""
        if self.any_dtype:
            return None
        return frozenset().union(
            *(key.dtypes | facts.list_dtypes for key, facts in self.keys.items())
        )

    @property
    def kernel_keys(self) -> list[str]:
        return [ANY_KEY] if self.any_dtype else sorted(map(str, self.keys))

    @property
    def selected_by(self) -> list[str]:
        return sorted({origin.selector for origin in self.origins})


class Selection(NamedTuple):
    operators: Mapping[str, OperatorUse] = MappingProxyType({})
    backends: Mapping[str, frozenset[str]] = MappingProxyType({})
    """Each delegate's id, with the selectors that need it."""
    every_operator: OperatorUse | None = None
    """What `Y` asks of all operators, named or not."""
    inside: Mapping[str, DelegateUse] = MappingProxyType({})
    """What is known of the nodes in each delegate. Read it through `delegated`."""

    @property
    def summary(self) -> str:
        """For example `3 operators`, or `every operator in Float (1 operator by name)`."""
        count, every = counted(len(self.operators), "operator"), self.every_operator
        if every is None:
            return count
        limit = "" if every.any_dtype else f" in {dtypes_text(every.dtypes)}"
        return f"every operator{limit}" + (f" ({count} by name)" if self.operators else "")

    @property
    def delegated(self) -> dict[str, DelegateUse]:
        """The use of each needed delegate that has nodes. One that is only named is whole."""
        return {
            name: self.inside.get(name, DelegateUse({}, selectors))
            for name, selectors in self.backends.items()
            if name in WITH_NODES
        }

    @property
    def include_all_operators(self) -> bool:
        return self.every_operator is not None

    @classmethod
    def of(cls, uses: Iterable[tuple[str, OperatorUse]]) -> Selection:
        """Return a selection of these uses. If a name comes several times, its uses add up."""
        by_name: dict[str, list[OperatorUse]] = defaultdict(list)
        for name, use in uses:
            by_name[name].append(use)
        merged = {name: OperatorUse.union(by_name[name]) for name in sorted(by_name)}
        return cls(MappingProxyType(merged))

    @classmethod
    def union(cls, selections: Iterable[Selection]) -> Selection:
        uses: list[tuple[str, OperatorUse]] = []
        wildcards: list[OperatorUse] = []
        backends: dict[str, set[str]] = defaultdict(set)
        inside: dict[str, list[DelegateUse]] = defaultdict(list)
        for selection in selections:
            uses.extend(selection.operators.items())
            if selection.every_operator is not None:
                wildcards.append(selection.every_operator)
            for backend, selectors in selection.backends.items():
                backends[backend] |= selectors
            for backend, delegated in selection.delegated.items():
                inside[backend].append(delegated)
        every = OperatorUse.union(wildcards) if wildcards else None
        if every is not None:
            uses.extend([(name, every) for name in {name for name, _ in uses}])
        return cls(
            cls.of(uses).operators,
            MappingProxyType({name: frozenset(backends[name]) for name in sorted(backends)}),
            every,
            MappingProxyType({name: DelegateUse.union(inside[name]) for name in inside}),
        )
