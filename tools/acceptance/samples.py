"""Turns an operator's recipe into whole calls, with every argument of its schema by name."""

import re
import warnings
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import torch

from acceptance.arguments import UNWANTED, AnyScalar, DtypeOf, Either, OutInt32, Tensor
from acceptance.custom_recipes import PRIM_SCHEMAS
from acceptance.recipes import MODE_SAMPLES, OVERFLOW_SAMPLES, RANKS, RECIPES
from opsel.executorch.acceptance.grid import HIGHEST_RANK
from opsel.executorch.dtypes import DType, parse_dtype


@cache
def custom_schemas():
    """Return the schemas that PyTorch lacks, from the YAML files of the installed ExecuTorch."""
    texts = list(PRIM_SCHEMAS)
    # `executorch` is a namespace package, so it may have several folders.
    folders = find_spec("executorch").submodule_search_locations
    for folder, library in product(folders, ("portable", "quantized")):
        for path in Path(folder, "kernels", library).glob("*.yaml"):
            texts += re.findall(r"- func: (\w+::.*)", path.read_text())
    return {text.partition("(")[0]: text.replace(".default(", "(") for text in texts}


def _packet(operator):
    return getattr(torch.ops.aten, operator.removeprefix("aten::").partition(".")[0])


@cache
def schema_of(operator):
    """Return the operator's schema, as PyTorch parses it."""
    if operator in custom_schemas():
        return torch._C.parse_schema(custom_schemas()[operator])
    return getattr(_packet(operator), operator.partition(".")[2] or "default")._schema


def sample_calls(operator):
    """Return the valid calls that the operator's recipe gives, each once."""
    calls = {}
    for rank in RANKS:
        for given in RECIPES[operator](rank):
            call = _whole_call(operator, given)
            if call and all(len(tensor.shape) <= HIGHEST_RANK for tensor in tensors_of(call)):
                calls[repr(call)] = call
    if not calls:
        raise SystemExit(f"{operator}: PyTorch takes none of its sample calls")
    return list(calls.values())


def mode_calls(operator):
    """Return a call of the operator in each of its modes, by the mode's name."""
    calls = {
        mode: _whole_call(operator, given)
        for (sampled, mode), given in MODE_SAMPLES.items()
        if sampled == operator
    }
    if operator in OVERFLOW_SAMPLES:
        call = _whole_call(operator, OVERFLOW_SAMPLES[operator])
        calls["overflow"] = {name: _in_half(value) for name, value in call.items()}
    return calls


def _in_half(value):
    is_float = isinstance(value, Tensor) and value.dtype is DType.Float
    return value._replace(dtype=DType.Half) if is_float else value


def _whole_call(operator, given):
    schema = schema_of(operator)
    call = dict(zip((argument.name for argument in schema.arguments), given, strict=False))
    return call if operator in custom_schemas() else _completed(operator, schema, call)


def tensors_of(call):
    """Yield each tensor of a call, those in lists too."""
    for value in call.values():
        items = value if isinstance(value, list) else [value]
        yield from (item for item in items if isinstance(item, Tensor))


def _completed(operator, schema, call):
    """Add the defaults and the out tensors, or return None if PyTorch refuses the call."""
    outs = [argument.name for argument in schema.arguments if argument.is_out]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = _packet(operator)(**{name: _real(value) for name, value in call.items()})
    except (RuntimeError, IndexError, ValueError):
        return None
    results = [result] if len(outs) == 1 else result
    if mask := call.get("output_mask"):
        # Byte marks a result as unwanted, so it is not tried for the others.
        results = [
            described(result)._replace(invalid=frozenset({UNWANTED.dtype})) if wanted else UNWANTED
            for result, wanted in zip(results, mask, strict=True)
        ]
    elif outs:
        results = map(described, results)
    call = {**call, **dict(zip(outs, results, strict=True))} if outs else call
    return {
        argument.name: call.get(argument.name, argument.default_value)
        for argument in schema.arguments
    }


def _real(value):
    if isinstance(value, Tensor):
        return torch.ones(value.shape, dtype=getattr(torch, value.dtype.torch_name))
    if isinstance(value, AnyScalar):
        return value.value
    if isinstance(value, Either):
        return value.first
    if isinstance(value, DtypeOf):
        return None
    if isinstance(value, OutInt32):
        return False
    return [_real(item) for item in value] if isinstance(value, list) else value


def described(result):
    """Return the shape and the dtype of a real tensor, or of each in a list."""
    if isinstance(result, list | tuple):
        return [described(item) for item in result]
    return Tensor(tuple(result.shape), parse_dtype(str(result.dtype)))
