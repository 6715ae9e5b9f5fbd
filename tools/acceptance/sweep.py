"""Runs an operator's sample calls with each dtype and layout, and sums the outcomes up as grids.

Dtypes and layouts get a grid each, and a call runs if both say so. Every sample is run with every
layout and with the usual dtypes together, so where the two are not independent the grids say
"varies". Some samples are also run with every combination of dtypes.
"""

from collections import defaultdict
from functools import partial
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from acceptance.axes import (
    USUAL_DTYPES,
    dtype_axis,
    layout_axis,
    run_along,
    usual_points,
    valid_points,
)
from acceptance.grids import Outcomes
from acceptance.runners import CRASHED, FAILED, RAN
from opsel.executorch.acceptance.grid import (
    DTYPE_LETTERS,
    SCALAR_LETTERS,
    dtype_of,
    family_letter,
    layout_letter,
)
from opsel.executorch.acceptance.table import LIST_MARK, SCALAR
from opsel.executorch.dtypes import ALL_DTYPES, COMPLEX, REALS, WIDE_UNSIGNED

MOST_AXES = 4
# The more tensors an operator has, the fewer dtypes can be tried in every combination.
_DTYPES_FOR_AXES = {
    1: ALL_DTYPES,
    2: ALL_DTYPES,
    3: REALS | COMPLEX | WIDE_UNSIGNED,
    4: USUAL_DTYPES,
}
_CALLS_FOR_COMBINATIONS = 20_000
_FEWEST_SAMPLES_FOR_COMBINATIONS = 2


def measure(runner, samples):
    """Return the operator's entry in the table: a form for each length of its kernel key."""
    by_length = defaultdict(list)
    for sample in samples:
        by_length[sample.key_length].append(sample)
    return {str(length): _form(runner, by_length[length]) for length in sorted(by_length)}


def _form(runner, samples):
    operands = list(samples[0].operands.values())
    groups = _groups(samples)
    dtypes, layouts = Outcomes(), Outcomes()
    swept = [_sweep_layouts(runner, sample, groups) for sample in samples]
    alike = defaultdict(list)
    for sample, tries in zip(samples, swept, strict=True):
        if tries.taken:
            alike[tries.taken].append(sample)
    # A kernel may copy any dtype on a fast path, which only some ranks take. The layout grid has
    # points of its own for unusual dtypes, so it can say which ranks those are.
    unusual = {word for taken in alike for word in taken if dtype_of(word[0]) not in REALS}
    for tries in swept:
        _record(tries, unusual, dtypes, layouts)
    tried = sorted(_DTYPES_FOR_AXES[len(groups)])
    count = _CALLS_FOR_COMBINATIONS // len(tried) ** len(groups)
    # Samples that run with other dtypes take other paths through the kernel, so each kind is tried.
    for kind in alike.values():
        for sample in _spread(kind, max(count // len(alike), _FEWEST_SAMPLES_FOR_COMBINATIONS)):
            _sweep_dtypes(runner, sample, groups, tried, dtypes)
    dtypes.excuse(unusual)
    names = ["+".join(operands[position].name for position in group) for group in groups]
    if samples[0].scalars:
        names.append(SCALAR)
    if samples[0].returns_a_list:
        names.append(LIST_MARK)
    return " ".join(names), dtypes.grid(), layouts.grid()


def _groups(samples):
    """Return the positions of the operands, with some neighbours tied to one dtype if need be."""
    operands = list(samples[0].operands.values())
    rows = ([operand.tensor.dtype for operand in sample.operands.values()] for sample in samples)
    dtypes = list(zip(*rows, strict=True))
    groups = [[position] for position in range(len(operands))]
    outs = [at for at, operand in enumerate(operands) if operand.name.startswith("out")]
    # The first input and the first out keep their own dtypes: mixed precision tells them apart.
    apart = {1, *outs[:1], *(at + 1 for at in outs[:1])}
    for position in sorted(range(1, len(operands)), key=lambda at: (at in apart, -at)):
        if len(groups) > MOST_AXES and dtypes[position] == dtypes[position - 1]:
            index = next(index for index, group in enumerate(groups) if group[0] == position)
            groups[index - 1] += groups.pop(index)
    return groups


def _spread(samples, count):
    """Pick samples evenly. The odd step keeps it from meeting the same variant at each rank."""
    return samples[:: len(samples) // count | 1] if len(samples) > count else samples


def _scalar_letters(sample):
    return SCALAR_LETTERS.values() if sample.scalars else [""]


def _spelled(sample, points):
    words = ("".join(DTYPE_LETTERS[dtype] for dtype in point) for point in points)
    return [word + scalar for word in words for scalar in _scalar_letters(sample)]


class _Tries(NamedTuple):
    """The outcomes of one sample: a row for each layout, contiguous first, by the usual dtypes."""

    layout_words: list[str]
    dtype_words: list[str]
    outcomes: np.ndarray
    own: np.ndarray
    """Flags the columns that have the sample's own dtypes."""

    @property
    def taken(self):
        """The dtypes that ran with contiguous tensors, or none if the sample's own did not."""
        ran = self.outcomes[0] == RAN
        return frozenset(compress(self.dtype_words, ran) if ran[self.own].any() else ())


def _family(word):
    return family_letter(dtype_of(word[0]))


def _sweep_layouts(runner, sample, groups):
    """Run a sample with every layout and with the usual dtypes."""
    axes, orders = zip(*map(layout_axis, sample.operands.values()), strict=True)
    letters = [map(layout_letter, choices) for choices in orders]
    points = valid_points(sample, groups, usual_points(sample, groups))
    dtype_words, layout_words = _spelled(sample, points), list(map("".join, product(*letters)))
    outcomes = run_along(runner, sample, [*axes, dtype_axis(sample, groups, points)])
    own = np.array([word.startswith(dtype_words[0][: len(groups)]) for word in dtype_words])
    return _Tries(layout_words, dtype_words, outcomes.reshape(len(layout_words), -1), own)


def _record(tries, unusual, dtypes, layouts):
    """Record each failure as the fault of the dtypes or of the layout."""
    layout_words, dtype_words, outcomes, own = tries
    ran = outcomes == RAN
    if tries.taken:
        dtypes.record(dtype_words, ran.any(0), outcomes[0] == FAILED, outcomes[0] == CRASHED)
        # The layout is to blame for the failures of dtypes that are known to run.
        blamed = ran[0] | np.array([word in unusual for word in dtype_words])
    else:
        # If the sample's own dtypes never ran, its ranks are to blame.
        blamed = ran.any(0) if ran[:, own].any() else ran.any(0) | own
    families = np.array(list(map(_family, dtype_words)))
    for family in set(families):
        judged = outcomes[:, blamed & (families == family)]
        words = [word + family for word in layout_words]
        running = ran[:, families == family].any(1)
        layouts.record(words, running, (judged == FAILED).any(1), (judged == CRASHED).any(1))


def _sweep_dtypes(runner, sample, groups, tried, dtypes):
    """Record every combination of the tried dtypes, with contiguous tensors."""
    choices = [valid_points(sample, [group], [(dtype,) for dtype in tried]) for group in groups]
    axes = map(partial(dtype_axis, sample), ([group] for group in groups), choices)
    outcomes = run_along(runner, sample, axes).ravel()
    letters = [[DTYPE_LETTERS[dtype] for (dtype,) in points] for points in choices]
    words = list(map("".join, product(*letters, _scalar_letters(sample))))
    dtypes.record(words, outcomes == RAN, outcomes == FAILED, outcomes == CRASHED)
