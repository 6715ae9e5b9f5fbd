"""What `size` returns. Every figure is in bytes, and `None` means that it cannot be known."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from opsel.errors import Note
from opsel.pte.call_sites import CallSite
from opsel.pte.model import Tensor


class Port(NamedTuple):
    """An input or an output of a method."""

    tensor: Tensor | None
    """`None` for a scalar or a list."""
    bytes: int
    callers: bool
    """True if it is neither planned nor constant, so that the caller must give it memory."""


class MethodSize(NamedTuple):
    """The memory that one method needs."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    planned_buffers: tuple[int, ...]
    method_pool_bytes: int
    """The figure in `pool` for the pointer size that was asked for."""
    pool: Mapping[int, int]
    """By pointer size, as are the next two."""
    pool_without_temp: Mapping[int, int]
    load_temp: Mapping[int, int]
    delegates: tuple[str, ...]
    """Each takes further memory, which only it knows."""
    scratch_bytes: int = 0
    """The most that one call takes from the temp pool. `load_temp` is at least this."""

    @property
    def planned_bytes(self) -> int:
        return sum(self.planned_buffers)

    @property
    def caller_bytes(self) -> int:
        """The inputs and outputs that are not in the planned buffers."""
        return sum(port.bytes for port in (*self.inputs, *self.outputs) if port.callers)

    def needs(self, pointer_size: int) -> dict[str, int]:
        """Return each part of the RAM that is known, under its name in a report."""
        return {
            "planned buffers": self.planned_bytes,
            "method pool": self.pool[pointer_size],
            "temp pool": self.load_temp[pointer_size],
            "inputs and outputs that you give": self.caller_bytes,
        }


class ModelSize(NamedTuple):
    """What a model takes in a file and in memory."""

    file_bytes: int
    weight_bytes: int
    """The constant tensors, the initial state of buffers, and the weights of delegates."""
    stored_weight_bytes: int
    """What those take in the file, where equal tensors are stored once and each is padded."""
    delegate_bytes: int
    external_weight_bytes: int
    """The weights that are in a .ptd file."""
    pointer_size: int
    methods: Mapping[str, MethodSize]

    def for_pointer(self, pointer_size: int) -> ModelSize:
        """Return the same model's figures for pointers of 4 or 8 bytes."""
        methods = {
            name: method._replace(method_pool_bytes=method.pool[pointer_size])
            for name, method in self.methods.items()
        }
        return self._replace(pointer_size=pointer_size, methods=methods)

    @property
    def flash_bytes(self) -> int:
        return self.file_bytes + self.external_weight_bytes

    @property
    def ram_bytes(self) -> int:
        """The most that one method is known to need."""
        needs = (sum(method.needs(self.pointer_size).values()) for method in self.methods.values())
        return max(needs, default=0)


class Group(str, Enum):
    """Whose bytes these are. The value is the key in JSON."""

    KERNELS = "kernels"
    PRIMS = "prims"
    RUNTIME = "runtime"
    DELEGATES = "delegates"
    MODELS = "models"
    C_LIBRARY = "c_library"
    CXX_LIBRARY = "cxx_library"
    APPLICATION = "application"
    OTHER = "other"

    @property
    def label(self) -> str:
        """The group's name in a report."""
        return {"c_library": "C library", "cxx_library": "C++ library"}.get(self.value, self.value)


class Part(NamedTuple):
    """The bytes of one name: a function with its overloads, a variable, or a file's strings."""

    group: Group
    operator: str
    """The only operator or delegate that needs it, or else empty."""
    name: str
    flash: int
    ram: int


class OperatorSize(NamedTuple):
    """The flash that one operator takes."""

    bytes: int | None
    """All that only this operator needs, which is what leaving it out would save."""
    library_bytes: int
    """The part of `bytes` that is C or C++ library code."""
    group: Group


class Advice(NamedTuple):
    """Something in the binary that can go, with the change that removes it."""

    topic: str
    finding: str
    fix: str
    flash_bytes: int | None
    ram_bytes: int = 0


class ProgramSize(NamedTuple):
    """Where a binary's flash and RAM went."""

    operators: Mapping[str, OperatorSize]
    delegates: Mapping[str, int]
    """The flash that only each linked delegate needs."""
    parts: tuple[Part, ...]
    """The largest come first."""
    advice: tuple[Advice, ...] = ()
    caveats: tuple[str, ...] = ()
    """What could not be assigned, and why."""
    map_file: str | None = None

    @property
    def flash_bytes(self) -> int:
        return sum(part.flash for part in self.parts)

    @property
    def ram_bytes(self) -> int:
        return sum(part.ram for part in self.parts)

    @property
    def groups(self) -> dict[str, int]:
        """Flash by `Group` value. It sums to `flash_bytes`."""
        return {g.value: sum(part.flash for part in self.parts if part.group is g) for g in Group}

    @property
    def ram_groups(self) -> dict[str, int]:
        return {g.value: sum(part.ram for part in self.parts if part.group is g) for g in Group}

    def largest_in_ram(self, count: int) -> list[Part]:
        """Return the `count` parts that take the most RAM."""
        return sorted((part for part in self.parts if part.ram), key=lambda part: -part.ram)[:count]


Sized = ModelSize | ProgramSize
Compared = tuple[Sized | None, Sized | None]
"""A file's figures in the baseline and now. `None` where it is absent."""


class Change(NamedTuple):
    """One figure that differs from the baseline's. What is absent counts as 0."""

    name: str
    old: int | None
    new: int | None
    first_call: CallSite | None = None
    """For an operator that is new, the first place where a model calls it."""

    @property
    def growth(self) -> int | None:
        return None if self.old is None or self.new is None else self.new - self.old


class Growth(NamedTuple):
    """What changed in one file since the baseline. Each list has the largest growth first."""

    file: str
    baseline: str
    totals: tuple[Change, ...]
    """`flash_bytes` and `ram_bytes`, and then the figures of models."""
    groups: tuple[Change, ...] = ()
    operators: tuple[Change, ...] = ()
    """Delegates are here too."""
    parts: tuple[Change, ...] = ()
    caveats: tuple[str, ...] = ()


class Budget(NamedTuple):
    """One file's use of one limit."""

    file: str
    memory: str
    """`flash` or `ram`."""
    used: int
    limit: int
    unknown: str = ""
    """What `used` leaves out, if anything."""
    baseline: int | None = None
    """For a limit on growth, the baseline's figure. `limit` is that plus the allowed growth."""

    @property
    def within(self) -> bool | None:
        """`None` means that the known part fits, and that there is an unknown part."""
        if self.used > self.limit:
            return False
        return None if self.unknown else True


class Total(NamedTuple):
    """What several models take when all are loaded at once."""

    flash_bytes: int
    ram_bytes: int


class Size(NamedTuple):
    """The result of `size`, with each file under its name as it was given."""

    models: Mapping[str, ModelSize]
    programs: Mapping[str, ProgramSize]
    growths: tuple[Growth, ...] = ()
    budgets: tuple[Budget, ...] = ()
    notes: tuple[Note, ...] = ()
    files: tuple[str, ...] = ()
    """The absolute path of every file that was read."""
    compared: Mapping[str, Compared] = {}

    @property
    def total(self) -> Total:
        models = self.models.values()
        return Total(sum(m.flash_bytes for m in models), sum(m.ram_bytes for m in models))
