"""The notation of `data/acceptance.json`, which `tools/acceptance` writes and opsel reads.

A call is a *point*: one letter for each tensor, which stands for its dtype or for its layout (rank
and dim order). A *grid* is a list of rows, each a verdict and then the letters that it covers at
each place. The first row that covers a point decides it. In the grid `+ hf hf,- hfd hfd`, Half and
Float run, Double fails, and Int was not measured.
"""

from collections.abc import Sequence
from enum import Enum
from functools import cache

from opsel.executorch.dtypes import REALS, DType


class CallOutcome(Enum):
    """What a kernel did with the measured calls at one point, from best to worst."""

    RUNS = "+"
    UNMEASURED = " "
    VARIES = "~"
    """Some calls ran and some did not: shapes or other arguments decide."""
    FAILS = "-"

    @property
    def severity(self) -> int:
        """A number that grows as the verdict gets worse."""
        return "+ ~-".index(self.value)


DTYPE_LETTERS = "BbsilhfdHFD?qQrgRt12486eEnNSIL"
"""Indexed by a dtype's number."""
SCALAR_LETTERS = {"bool": "?", "int": "l", "float": "d"}

HIGHEST_RANK = 16
"""The highest rank that has a letter. `tools/acceptance` measures whether a release loads more."""
CHANNELS_LAST = {(0, 2, 3, 1): "c", (0, 2, 3, 4, 1): "C"}
# These two are indexed by rank. Ranks 6 to 15 share a letter, as no kernel treats them differently.
CONTIGUOUS_LETTERS = "012345" + "6" * 10 + "X"
_PERMUTED_LETTERS = "01pqrs" + "t" * 10 + "x"


def dtype_of(letter: str) -> DType:
    """Return the dtype that a letter stands for."""
    return DType(DTYPE_LETTERS.index(letter))


def family_letter(dtype: DType) -> str:
    """Return a layout point's last letter, which says if the first tensor has an ordinary dtype.

    Some kernels copy any dtype within one dim order, and only the ordinary ones between two.
    """
    return "o" if dtype in REALS else "u"


def is_contiguous(dim_order: tuple[int, ...]) -> bool:
    """Return whether a dim order is the default one."""
    return dim_order == tuple(range(len(dim_order)))


@cache
def layout_letter(dim_order: tuple[int, ...]) -> str:
    """Return the letter of a dim order, or one that no grid has if its rank is too high."""
    if len(dim_order) > HIGHEST_RANK:
        return "!"
    if is_contiguous(dim_order):
        return CONTIGUOUS_LETTERS[len(dim_order)]
    return CHANNELS_LAST.get(dim_order) or _PERMUTED_LETTERS[len(dim_order)]


@cache
def _rows(grid: str) -> list[list[str]]:
    return [row.split() for row in grid.split(",") if row]


def look_up(grid: str, point: Sequence[str]) -> CallOutcome:
    """Return the verdict of the first row that covers the point."""
    sought = ("", *point)  # Every string holds "", so the row's verdict always matches.
    for row in _rows(grid):
        if all(map(str.__contains__, row, sought)):
            return CallOutcome(row[0])
    return CallOutcome.UNMEASURED


def letters_that_run(grid: str, place: int, before: Sequence[str] = ()) -> set[str]:
    """Return the letters at `place` with which a call ran, among those that start as `before`."""
    return {
        letter
        for verdict, *row in _rows(grid)
        if verdict != CallOutcome.FAILS.value and all(map(str.__contains__, row, before))
        for letter in row[place]
    }
