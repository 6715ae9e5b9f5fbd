"""What a sweep varies in a sample call: its dtypes, its dim orders and its scalars.

A *group* is the positions of some operands that are given one dtype. A *point* is a dtype for each
group.
"""

import numpy as np

from acceptance.runners import RAN, Axis
from opsel.executorch.acceptance.grid import CHANNELS_LAST
from opsel.executorch.dtypes import REALS, DType

USUAL_DTYPES = REALS | {DType.ComplexFloat, DType.ComplexDouble, DType.UInt16}


def dtype_axis(sample, groups, points):
    """Return the axis whose choices give each group the dtype that a point has for it."""
    operands = list(sample.operands.values())
    members = [(at, operands[position]) for at, group in enumerate(groups) for position in group]
    typed = [(at, place) for at, operand in members for place in operand.dtype_places]
    flags = [(at, place) for at, operand in members for place in operand.int32_places]
    choices = [
        bytes([point[at] for at, _ in typed] + [point[at] == DType.Int for at, _ in flags])
        for point in points
    ]
    return Axis([place for _, place in typed + flags], choices)


def _choice_axis(choices):
    values = zip(*(choice.values for choice in choices), strict=True)
    return Axis([choice.place for choice in choices], list(map(bytes, values)) or [b""])


def layout_axis(operand):
    """Return the axis of an operand's dim orders, and those orders."""
    rank = len(operand.tensor.shape)
    contiguous = tuple(range(rank))
    channels_last = [order for order in CHANNELS_LAST if len(order) == rank]
    orders = list(dict.fromkeys([contiguous, *channels_last, contiguous[::-1]]))
    places = [place for places in operand.order_places for place in places]
    choices = [bytes(order * len(operand.order_places)) for order in orders]
    return Axis(places, choices), orders


def run_along(runner, sample, axes):
    """Return the outcomes, with one more dimension for the kind of the scalars."""
    axes = [*axes, _choice_axis(sample.scalars), _choice_axis(sample.alternatives)]
    outcomes = runner.sweep(sample.data, axes)
    # The exporter passes the alternative that suits the out dtype, so the better try counts.
    return np.where((outcomes == RAN).any(-1), RAN, outcomes[..., 0])


def usual_points(sample, groups):
    """Return the sample's own dtypes, and those with the first one replaced in some places."""
    operands = list(sample.operands.values())
    own = [operands[group[0]].tensor.dtype for group in groups]
    main = DType.Float if DType.Float in own else own[0]
    places = [at for at, dtype in enumerate(own) if dtype == main]
    points = [
        tuple(dtype if at in replaced else own[at] for at in range(len(own)))
        for replaced in (places, places[:-1], places[1:-1], places[:1])
        for dtype in sorted(USUAL_DTYPES)
    ]
    # An index may be Int as well as Long, and a kernel may have another path for each.
    points += [
        tuple(
            DType.Int if given == DType.Long else dtype
            for given, dtype in zip(own, point, strict=True)
        )
        for point in points[: len(USUAL_DTYPES)]
    ]
    return list(dict.fromkeys([tuple(own), *points]))


def valid_points(sample, groups, points):
    """Leave out the points at which the sample would not be a call that PyTorch takes."""
    operands = list(sample.operands.values())
    invalid = [operands[group[0]].tensor.invalid for group in groups]
    return [point for point in points if not any(map(frozenset.__contains__, invalid, point))]
