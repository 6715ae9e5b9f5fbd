"""How an option is declared: once, as an annotated keyword of `opsel.load` or `opsel.generate`.

    extra_slots: Annotated[int, Option("Registry slots for your own kernels.", "N")] = 0

That line gives the flag `--extra-slots` and the meaning of the CMake keyword `EXTRA_SLOTS`. The
default tells the option's shape: `()` is a list, `False` a flag, `0` a count and `None` one value.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

MOST_OF_A_COUNT = 1_000_000


class Shape(Enum):
    VALUE = auto()
    LIST = auto()
    FLAG = auto()
    COUNT = auto()


_SHAPE_BY_DEFAULT = {tuple: Shape.LIST, bool: Shape.FLAG, int: Shape.COUNT}


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    shape: Shape = Shape.VALUE


def declared_options(function: Callable[..., Any]) -> dict[str, Option]:
    """Return the options among a function's keywords, by their names."""
    defaults = function.__kwdefaults__ or {}
    return {
        name: option._replace(shape=_SHAPE_BY_DEFAULT.get(type(defaults[name]), Shape.VALUE))
        for name, annotation in function.__annotations__.items()
        for option in getattr(annotation, "__metadata__", ())
    }
