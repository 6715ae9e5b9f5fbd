"""Regenerates src/opsel/executorch/data/fixed_dtypes.json by calling PyTorch.

    python tools/update_fixed_dtypes.py [--check]

When a user says that an operator's data is Float, its mask is still Bool and its indices are still
Long. This tool runs each ATen operator's sample calls with data of each dtype, and records the
dtypes of the other tensors: those that PyTorch returns, and those that it takes as indices.
"""

import argparse
import json
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import torch
from acceptance.arguments import AnyScalar, DtypeOf, Either, OutInt32, Tensor
from acceptance.recipes import RECIPES
from acceptance.samples import schema_of

from opsel.executorch.dtypes import COMPLEX, FLOATS, REALS, DType, dtype_names, parse_dtype
from opsel.files.resources import data_dir

RANKS = (1, 2, 3, 4)
MOST_ALIKE = 6
INDICES = {DType.Int, DType.Long}
DATA_DTYPES = sorted(REALS | COMPLEX)
# The sample calls use the first of these for their data, where the operator takes it.
USUAL_DATA = (DType.Float, DType.ComplexFloat, DType.Int, DType.Long, DType.Bool)


def tensors_in(value):
    if isinstance(value, Tensor | torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


def argument(value, replaced):
    """Return a sample's argument as PyTorch takes it, with the dtypes in `replaced` swapped."""
    if isinstance(value, Tensor):
        dtype = replaced.get(value.dtype, value.dtype)
        return torch.ones(value.shape, dtype=getattr(torch, dtype.torch_name))
    if isinstance(value, list):
        return [argument(item, replaced) for item in value]
    if isinstance(value, AnyScalar):
        return value.value
    if isinstance(value, Either):
        return value.first
    return {DtypeOf: None, OutInt32: False}.get(type(value), value)


def dtypes_in_call(operator, sample, replaced):
    """Return the dtypes of a call's arguments and results, or nothing if PyTorch refuses it."""
    names = (parameter.name for parameter in schema_of(operator).arguments)
    call = {name: argument(value, replaced) for name, value in zip(names, sample, strict=False)}
    function = getattr(torch.ops.aten, operator.removeprefix("aten::").partition(".")[0])
    try:
        result = function(**call)
    except (RuntimeError, IndexError, ValueError, TypeError):
        return set()
    return {parse_dtype(str(tensor.dtype)) for tensor in tensors_in([*call.values(), result])}


def samples_of(operator):
    """Return a few sample calls of each rank, for each set of dtypes that the samples have."""
    groups = defaultdict(list)
    for rank in RANKS:
        for sample in RECIPES[operator](rank):
            groups[rank, frozenset(tensor.dtype for tensor in tensors_in(sample))].append(sample)
    return [
        (given, sample) for (_, given), group in groups.items() for sample in group[:MOST_ALIKE]
    ]


def replacements(given, usual, data):
    """Yield the swaps of dtypes to try: the data's, and with it an index's other spelling."""
    yield {usual: data}
    if DType.Long in given - {usual}:
        yield {usual: data, DType.Long: DType.Int}


def lists_a_mask(sample):
    listed = tensors_in([value for value in sample if isinstance(value, list)])
    return any(tensor.dtype is DType.Bool for tensor in listed)


def measure(operator):
    """Return each other dtype that the operator's calls have, and the data dtypes that bring it."""
    brought_by = defaultdict(set)
    taken = set()
    for given, sample in samples_of(operator):
        usual = next((dtype for dtype in USUAL_DATA if dtype in given), None)
        for data in DATA_DTYPES if usual else ():
            for replaced in replacements(given, usual, data):
                found = dtypes_in_call(operator, sample, replaced)
                taken.update([data] if found else [])
                # ExecuTorch still takes a Byte mask among indices, which PyTorch has deprecated.
                if found and usual is not DType.Bool and lists_a_mask(sample):
                    found.add(DType.Byte)
                for other in found - {data}:
                    brought_by[other].add(data)
    if taken and taken <= INDICES:
        return {dtype.name: "*" for dtype in sorted(INDICES)}
    # A user who names Float for `view_as_real` has named its result.
    for result in FLOATS - taken:
        for data in brought_by.get(result, set()) & COMPLEX:
            brought_by[data].add(result)
    # ExecuTorch takes some dtypes that PyTorch does not, so a mask or an index counts for them all.
    return {
        other.name: "*"
        if other not in FLOATS | COMPLEX and data | {other, DType.Byte} >= taken and data & FLOATS
        else dtype_names(data)
        for other, data in sorted(brought_by.items())
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true")
    path = Path(data_dir("executorch"), "fixed_dtypes.json")
    check = parser.parse_args().check
    warnings.simplefilter("ignore")
    measured = {name: measure(name) for name in sorted(RECIPES) if name.startswith("aten::")}
    lines = (
        f"  {json.dumps(name)}:{json.dumps(found, separators=(',', ':'))}"
        for name, found in measured.items()
    )
    source = json.dumps(f"torch {torch.__version__.partition('+')[0]}")
    text = f'{{\n "source":{source},\n "operators":{{\n' + ",\n".join(lines) + "\n }\n}\n"
    if check:
        return int(path.read_text() != text)
    path.write_text(text, newline="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
