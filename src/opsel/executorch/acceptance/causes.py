"""Says why a kernel refuses a call and what would help, by comparing it with calls that ran."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opsel.executorch.acceptance.grid import (
    CHANNELS_LAST,
    CONTIGUOUS_LETTERS,
    DTYPE_LETTERS,
    CallOutcome,
    dtype_of,
    is_contiguous,
    layout_letter,
    letters_that_run,
    look_up,
)
from opsel.executorch.acceptance.table import LIST_MARK, CallForm, MeasuredCall
from opsel.executorch.dtypes import COMPLEX, INTEGERS, REALS, WIDE_UNSIGNED, DType, dtype_names
from opsel.executorch.keys import KeyTensor

_OR_DELEGATE = "or lower it to a delegate."


class RefusalCause(NamedTuple):
    """`what` completes "the kernel refuses ...", and `fix` is a sentence."""

    what: str
    fix: str


MODE_CAUSES = {
    "accumulate": RefusalCause("accumulate=True in place", "Use the functional index_put."),
    "broadcast": RefusalCause("tensors of different shapes", "Expand them to one shape first."),
    "implicit": RefusalCause("implicit=True", "Expand the tensor yourself, with .expand()."),
    "negative_pad": RefusalCause("a negative width", "Crop with a slice instead."),
    "non_blocking": RefusalCause("non_blocking=True", "Leave that argument out."),
    "overflow": RefusalCause(
        "a number that the result's dtype cannot hold",
        "Use one within its range, such as torch.finfo(dtype).min.",
    ),
    "training": RefusalCause(
        "training=True with running statistics",
        "Call .eval() before the export, or pass track_running_stats=False.",
    ),
    "transposed": RefusalCause(
        "the gradient of a transposed convolution", "Freeze that layer and all before it."
    ),
    "two_sided": RefusalCause("a two-sided result", "Use torch.fft.rfft, or onesided=True."),
}
"""For each mode of `pte/modes.py`."""


def describe_call(form: CallForm | None, call: MeasuredCall) -> str:
    """Return, for example, `self: Float 4-D channels-last, out: Float 3-D`."""
    if form is None:
        return ", ".join(map(_tensor_text, dict.fromkeys(call.tensors)))
    pairs = zip(_names(form), call.tensors, strict=False)
    return ", ".join(f"{name}: {_tensor_text(tensor)}" for name, tensor in pairs)


def rank_cause(call: MeasuredCall, highest: int) -> RefusalCause:
    """Explain a tensor that the runtime cannot load, whichever kernel takes it."""
    rank = max(len(tensor.dim_order) for tensor in call.tensors)
    return RefusalCause(
        f"a tensor of rank {rank}, since the runtime loads none above rank {highest}",
        f"Merge dims with reshape, so that no tensor has more than {highest}.",
    )


def cause_of(form: CallForm, call: MeasuredCall) -> RefusalCause:
    """Explain a call that failed, or whose outcome varied."""
    on_dtypes, on_layouts = form.dtype_verdict(call), form.layout_verdict(call)
    if on_dtypes.severity > on_layouts.severity or on_dtypes is CallOutcome.FAILS:
        return _dtype_cause(form, call, on_dtypes)
    contiguous = call._replace(tensors=tuple(map(_made_contiguous, call.tensors)))
    if form.layout_verdict(contiguous).severity < on_layouts.severity:
        return _dim_order_cause(form, call)
    first, *others = call.tensors
    as_float = call._replace(tensors=(first._replace(dtype=DType.Float), *others))
    if form.layout_verdict(as_float) is CallOutcome.RUNS:
        fix = _conversion(_names(form)[0], first.dtype, set(REALS), ())
        return RefusalCause(f"{first.dtype.name} in a call with these ranks", fix)
    if on_layouts is CallOutcome.VARIES:
        return RefusalCause(
            "calls with tensors of these ranks", f"If it fails, rewrite it, {_OR_DELEGATE}"
        )
    return _ranks_cause(form, call)


def _names(form: CallForm) -> list[str]:
    return [name.removesuffix(LIST_MARK) for name in form.names]


def _made_contiguous(tensor: KeyTensor) -> KeyTensor:
    return tensor._replace(dim_order=tuple(range(len(tensor.dim_order))))


def _order_text(order: tuple[int, ...]) -> str:
    if is_contiguous(order):
        return "contiguous"
    return "channels-last" if order in CHANNELS_LAST else f"dim order {','.join(map(str, order))}"


def _tensor_text(tensor: KeyTensor) -> str:
    text = f"{tensor.dtype.name} {len(tensor.dim_order)}-D"
    return text if is_contiguous(tensor.dim_order) else f"{text} {_order_text(tensor.dim_order)}"


def _listed(words: Sequence[str], last: str) -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def _dim_order_cause(form: CallForm, call: MeasuredCall) -> RefusalCause:
    fix = "Export with contiguous inputs and weights, or call .contiguous() first."
    names_by_order: dict[str, list[str]] = {}
    for place, (name, tensor) in enumerate(zip(_names(form), call.tensors, strict=False)):
        order = _order_text(tensor.dim_order)
        # If the kernel never takes this dim order here, blame it alone and not the mix.
        never = layout_letter(tensor.dim_order) not in letters_that_run(form.layouts, place)
        if never and not is_contiguous(tensor.dim_order):
            return RefusalCause(f"{order} for {name}", fix)
        if tensor.dim_order:
            names_by_order.setdefault(order, []).append(name)
    parts = (f"{order} for {_listed(names, 'and')}" for order, names in names_by_order.items())
    return RefusalCause(f"a mix of dim orders ({', '.join(parts)})", fix)


def _ranks_cause(form: CallForm, call: MeasuredCall) -> RefusalCause:
    pairs = list(zip(_names(form), call.tensors, strict=False))
    for place, (name, tensor) in enumerate(pairs):
        running = letters_that_run(form.layouts, place)
        ranks = [rank for rank, letter in enumerate(CONTIGUOUS_LETTERS) if letter in running]
        if ranks and len(tensor.dim_order) not in ranks:
            taken = _ranks_text(ranks)
            what = f"a {len(tensor.dim_order)}-D {name} (it takes {taken})"
            return RefusalCause(
                what, f"Rewrite it as calls whose {name} is {taken}, {_OR_DELEGATE}"
            )
    if not letters_that_run(form.layouts, 0):
        what = f"every call that is given {_listed([name for name, _ in pairs], 'and')}"
        return RefusalCause(what, f"Leave out its optional tensors, {_OR_DELEGATE}")
    return RefusalCause("these ranks together", f"Give its tensors the same rank, {_OR_DELEGATE}")


def _ranks_text(ranks: Sequence[int]) -> str:
    if len(ranks) > 2 and ranks[-1] - ranks[0] == len(ranks) - 1:
        return f"{ranks[0]}-D to {ranks[-1]}-D"
    return _listed([f"{rank}-D" for rank in ranks], "or")


def _dtype_cause(form: CallForm, call: MeasuredCall, verdict: CallOutcome) -> RefusalCause:
    point = form.dtype_point(call)
    names = [_listed(group, "and").replace(LIST_MARK, "") for group in form.groups]
    # First look for a dtype that the kernel never takes, and then for a bad combination.
    for alone in (True, False):
        for place, letter in enumerate(point):
            running = letters_that_run(form.dtypes, place, () if alone else point[:place])
            if running and letter not in running:
                taken = set(map(dtype_of, running))
                what = f"{dtype_of(letter).name} for {names[place]}"
                what += "" if alone else f" with {dtype_of(point[0]).name} for {names[0]}"
                what += f" (it takes {_listed(dtype_names(taken), 'or')})"
                others = [other for other in map(dtype_of, point) if other != dtype_of(letter)]
                return RefusalCause(
                    what, _conversion(names[place], dtype_of(letter), taken, others)
                )
    given = _listed(dtype_names(set(map(dtype_of, point))), "with")
    if verdict is CallOutcome.FAILS:
        return RefusalCause(
            f"{given} beside this scalar", "Pass a scalar of the tensor's own kind."
        )
    # An argument such as a zero point is easier to change than the input or the result.
    for place in range(1, len(point) - 1):
        if taken := _dtypes_that_run_instead(form, call, place):
            what = f"{dtype_of(point[place]).name} for {names[place]} with these other dtypes"
            return RefusalCause(what, _conversion(names[place], dtype_of(point[place]), taken, ()))
    running = letters_that_run(form.dtypes, 0) - {point[0]} or {DTYPE_LETTERS[DType.Float]}
    taken = set(map(dtype_of, running))
    return RefusalCause(given, _conversion(names[0], dtype_of(point[0]), taken, ()))


def _dtypes_that_run_instead(form: CallForm, call: MeasuredCall, place: int) -> set[DType]:
    point = form.dtype_point(call)
    return {
        dtype_of(letter)
        for letter in letters_that_run(form.dtypes, place)
        if look_up(form.dtypes, [*point[:place], letter, *point[place + 1 :]]) is CallOutcome.RUNS
    }


def _conversion(name: str, given: DType, taken: set[DType], others: Iterable[DType]) -> str:
    if given in COMPLEX and DType.Float in taken:
        return "Rewrite it on the real and imaginary parts, which torch.view_as_real gives."
    whole = given in INTEGERS | WIDE_UNSIGNED or given is DType.Bool
    preferred = (DType.Long, DType.Int) if whole else ()
    choices = (*preferred, DType.Float, *others, *sorted(taken))
    target = next(dtype for dtype in choices if dtype in taken)
    conversion = f".to(torch.{target.torch_name})"
    if given in REALS | COMPLEX:
        return f"Make {name} {target.name}, with {conversion}."
    # The kernel that converts dtypes refuses this one too.
    return f"Make {name} {target.name}: use {conversion} before the data enters the model."
