"""Calls of ATen's operators, recorded while PyTorch runs the sample inputs of its own tests.

They have shapes and arguments that the recipes lack, so they can test the table.
"""

import random
import warnings
from collections import defaultdict
from contextlib import suppress
from itertools import islice

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from acceptance.arguments import DtypeOf
from acceptance.samples import described, schema_of, tensors_of
from opsel.executorch.dtypes import ALL_DTYPES, DType

_SAMPLES_OF_A_FUNCTION = 60
_CALLS_OF_AN_OPERATOR = 60
_MOST_ELEMENTS = 1000
_FACTORY_OPTIONS = {"layout", "device", "pin_memory", "memory_format"}
_MASK_DTYPES = frozenset({DType.Bool, DType.Byte})


def recorded_calls(operators):
    """Return some calls of each of the operators that PyTorch's samples reach."""
    from torch.testing._internal.common_methods_invocations import op_db

    recorder = _Recorder(operators)
    warnings.simplefilter("ignore")
    for function in op_db:
        supported = function.supported_dtypes("cpu")
        dtypes = [
            dtype for dtype in (torch.float32, torch.int32, torch.cfloat) if dtype in supported
        ]
        # A few samples need a GPU or a package, and raise errors of many kinds without it.
        with suppress(Exception):
            for sample in islice(function.sample_inputs("cpu", dtypes[0]), _SAMPLES_OF_A_FUNCTION):
                with recorder:
                    function.op(sample.input, *sample.args, **sample.kwargs)
    pick = random.Random(0).sample
    return {
        operator: pick(list(calls.values()), min(len(calls), _CALLS_OF_AN_OPERATOR))
        for operator, calls in sorted(recorder.calls.items())
    }


def _signature(schema):
    """Return what a function, its view and its out variant have in common."""
    ignored = {*_FACTORY_OPTIONS, "dtype"}
    arguments = (argument for argument in schema.arguments if not argument.is_out)
    typed = [(one.name, str(one.type)) for one in arguments if one.name not in ignored]
    return schema.name.removesuffix("_copy"), *typed


class _Recorder(TorchDispatchMode):
    def __init__(self, operators):
        super().__init__()
        self._operator_of = {_signature(schema_of(name)): name for name in operators}
        self._known = {}
        self.calls = defaultdict(dict)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function not in self._known:
            self._known[function] = self._operator_of.get(_signature(function._schema))
        if operator := self._known[function]:
            names = (argument.name for argument in function._schema.arguments)
            given = {**dict(zip(names, args, strict=False)), **(kwargs or {})}
            call = _call(schema_of(operator), given, result)
            if call and all(_is_small(tensor) for tensor in tensors_of(call)):
                self.calls[operator][repr(call)] = call
        return result


def _is_small(tensor):
    return torch.Size(tensor.shape).numel() <= _MOST_ELEMENTS


def _call(schema, given, result):
    """Return the out variant's arguments, or None if a program could not hold them."""
    outs = [argument.name for argument in schema.arguments if argument.is_out]
    results = [result] if len(outs) == 1 else result
    if isinstance(result, list) and not result:
        return None
    given = {**given, **dict(zip(outs, results if outs else (), strict=True))}
    call = {}
    for argument in schema.arguments:
        value = given.get(argument.name, argument.default_value)
        if isinstance(value, complex) or (value is None and argument.is_out):
            return None
        if str(argument.type) == "Tensor" and not isinstance(value, torch.Tensor):
            value = torch.tensor(value)
        call[argument.name] = _argument(argument.name, value)
    return call


def _argument(name, value):
    if name in _FACTORY_OPTIONS:
        return None
    if name == "dtype":
        return DtypeOf()
    if isinstance(value, list | tuple):
        return [_argument(name, item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    tensor = described(value)
    if name == "indices":
        is_mask = tensor.dtype in _MASK_DTYPES
        return tensor._replace(invalid=ALL_DTYPES - _MASK_DTYPES if is_mask else _MASK_DTYPES)
    return tensor
