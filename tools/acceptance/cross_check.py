"""Looks for false alarms: calls that a kernel runs, and that the shipped table says it refuses."""

from collections import Counter
from itertools import product

import numpy as np

from acceptance.axes import dtype_axis, layout_axis, run_along, usual_points, valid_points
from acceptance.runners import RAN, Axis
from acceptance.samples import custom_schemas, schema_of, tensors_of
from acceptance.single_call import SingleCall
from acceptance.torch_samples import recorded_calls
from opsel.executorch.acceptance.causes import describe_call
from opsel.executorch.acceptance.grid import SCALAR_LETTERS, CallOutcome
from opsel.executorch.acceptance.table import Acceptance, MeasuredCall, verdict_of
from opsel.executorch.keys import KeyTensor


def cross_check(subjects, operators):
    """Print the first false alarm of each kernel, and return how many there are in all."""
    recorded = recorded_calls([name for name in operators if name not in custom_schemas()])
    totals = Counter()
    for (release, runner, library_of), (operator, calls) in product(subjects, recorded.items()):
        if operator not in library_of:
            continue
        verdicts, alarms = {}, []
        for arguments in calls:
            sample = SingleCall(operator, schema_of(operator), arguments)
            forms = Acceptance((release,)).forms(library_of[operator], operator, sample.key_length)
            form = forms.get(release)
            for call in _calls_that_run(runner, sample, arguments):
                if call not in verdicts:
                    verdicts[call] = verdict_of(form, call)
                    if verdicts[call] is CallOutcome.FAILS:
                        alarms.append(f"({describe_call(form, call)}) with {arguments}")
        totals.update(verdicts.values())
        if alarms:
            print(f"{release} {library_of[operator]} {operator}: {len(alarms)}, as {alarms[0]}")
    counts = ", ".join(f"{totals[verdict]:,} {verdict.name.lower()}" for verdict in CallOutcome)
    print(f"Of the distinct calls that ran, the table says: {counts}")
    return totals[CallOutcome.FAILS]


def _calls_that_run(runner, sample, arguments):
    """Yield the sample's call with each layout and each of the usual dtypes with which it runs."""
    operands = list(sample.operands.values())
    if _has_empty(sample, arguments):
        return
    groups = [[position] for position in range(len(operands))]
    points = valid_points(sample, groups, usual_points(sample, groups))
    axes, orders = zip(*map(_layouts, operands), strict=True)
    outcomes = run_along(runner, sample, [*axes, dtype_axis(sample, groups, points)])
    scalars = frozenset(type(value).__name__ for value in arguments.values()) & set(SCALAR_LETTERS)
    for *chosen, point, _ in np.argwhere(outcomes == RAN).tolist():
        layouts = map(list.__getitem__, orders, chosen)
        yield MeasuredCall(tuple(map(KeyTensor, points[point], layouts)), scalars)


def _has_empty(sample, arguments):
    """opsel only warns of a call whose first tensor argument or first result is empty."""
    first = next(iter(sample.operands))
    tensors = [*tensors_of({first: arguments[first]}), sample.result]
    return any(0 in tensor.shape for tensor in tensors)


def _layouts(operand):
    """The tensors of a list get one dim order, so a list of several ranks stays contiguous."""
    if len({len(places) for places in operand.order_places}) > 1:
        return Axis([], [b""]), [tuple(range(len(operand.tensor.shape)))]
    return layout_axis(operand)
