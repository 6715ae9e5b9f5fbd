"""What a build records of each model that `opsel embed` put into it.

    opsel.model=kws {"direct":"8c1d5b0e7a2f9d34"}
    opsel.model=kws {"methods":{"forward":[1734420991,2560]},"pool":[4136,6160],"temp":[308,440]}

A field that has its default is left out, since the line goes into firmware.
"""

import json
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

MODEL_MARK = "opsel.model="


class BuiltInModel(NamedTuple):
    """Sizes are in bytes. A pair holds a figure for each of `POINTER_SIZES`."""

    name: str
    direct: str = ""
    """For direct calls, a hash of the model and its weights. The other fields are then unused."""
    methods: Mapping[str, Sequence[int]] = MappingProxyType({})
    """For each method, a hash of its inputs and outputs, and then its planned buffers."""
    pool: Sequence[int] = (0, 0)
    temp: Sequence[int] = (0, 0)
    scratch: int = 0
    per_delegate: int = 0
    state: Literal["own", "shared", "none"] = "own"
    """Each method has its own, or they share it, or it cannot be kept in a shared arena."""
    weights: bool = False
    """Whether its loader takes a .ptd file."""


def spell_model(model: BuiltInModel) -> str:
    defaults = BuiltInModel(model.name)._asdict()
    stated = {name: value for name, value in model._asdict().items() if value != defaults[name]}
    return f"{MODEL_MARK}{model.name} {json.dumps(stated, separators=(',', ':'))}"


def parse_model(line: str) -> BuiltInModel:
    """Read what follows the mark. Raises `ValueError` if it is damaged."""
    name, _, text = line.partition(" ")
    stated = json.loads(text)
    if not isinstance(stated, dict) or stated.keys() - BuiltInModel._fields[1:]:
        raise ValueError(line)
    model = BuiltInModel(name, **stated)
    methods = model.methods.values() if isinstance(model.methods, Mapping) else [None]
    lists = [*methods, model.pool, model.temp, [model.scratch, model.per_delegate]]
    if not all(map(_is_numbers, lists)) or not len(model.pool) == len(model.temp) == 2:
        raise ValueError(line)
    return model


def _is_numbers(value: object) -> bool:
    return isinstance(value, list | tuple) and {*map(type, value)} == {int}
