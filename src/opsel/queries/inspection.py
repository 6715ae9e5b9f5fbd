"""The result of `inspect`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsel.errors import Note
from opsel.selection.model import Selection


class Inspection(NamedTuple):
    selection: Selection
    libraries: Mapping[str, str | None]
    """Each operator's library, or None where none is known."""
    operator_list: tuple[str, ...]
    """The names, with `Y` spelled out as every operator of the libraries."""
    missing: tuple[str, ...]
    """The operators that none of the libraries asked for has."""
    notes: tuple[Note, ...]
