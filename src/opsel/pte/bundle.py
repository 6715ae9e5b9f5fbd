"""Reads the test cases of a bundled program (.bpte)."""

from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.files.flatbuffer import DamageError, Table, open_root
from opsel.files.identify import BUNDLE_ID, identifier
from opsel.files.reading import Data
from opsel.pte import fields as fb
from opsel.pte.model import tensor_bytes
from opsel.pte.reader import plain_model
from opsel.pte.values import too_new

# The slots and union members of ExecuTorch's `bundled_program_schema.fbs`.
_BUNDLE_SUITES = 1
_SUITE_METHOD_NAME, _SUITE_TEST_CASES = range(2)
_CASE_INPUTS, _CASE_EXPECTED_OUTPUTS = range(2)
_TENSOR_SCALAR_TYPE, _TENSOR_SIZES, _TENSOR_DATA, _TENSOR_DIM_ORDER = range(4)
_TENSOR, _INT, _BOOL, _DOUBLE = range(1, 5)


class BundledTensor(NamedTuple):
    """A tensor with its elements, which are little-endian and laid out in `dim_order`."""

    dtype: DType
    shape: tuple[int, ...]
    dim_order: tuple[int, ...]
    data: bytes


BundledValue = BundledTensor | int | bool | float


class BundledCase(NamedTuple):
    """One set of inputs for a method, with the outputs that PyTorch gave for them."""

    method: str
    inputs: tuple[BundledValue, ...]
    expected: tuple[BundledValue, ...]
    """Empty if the bundle was made without expected outputs."""


class Bundle(NamedTuple):
    program: Data
    """The plain program, as `Program::load` takes it."""
    cases: tuple[BundledCase, ...]


def read_bundle(data: Data, where: str) -> Bundle:
    """Split a bundled program into its program and its test cases. A plain program has no cases."""
    program = plain_model(data, where)
    if identifier(data) != BUNDLE_ID:
        return Bundle(program, ())
    with open_root(data, where) as root:
        cases = tuple(
            BundledCase(
                suite.string(_SUITE_METHOD_NAME),
                tuple(map(_value, case.tables(_CASE_INPUTS))),
                tuple(map(_value, case.tables(_CASE_EXPECTED_OUTPUTS))),
            )
            for suite in root.tables(_BUNDLE_SUITES)
            for case in suite.tables(_SUITE_TEST_CASES)
        )
    return Bundle(program, cases)


def _value(value: Table) -> BundledValue:
    kind, table = value.scalar(fb.UNION_TYPE, "B"), value.table(fb.UNION_TABLE)
    if table is None:
        raise DamageError("a value of a test case is empty")
    if kind == _TENSOR:
        return _tensor(table)
    if kind == _INT:
        return int(table.scalar(fb.ONLY_FIELD, "q"))
    if kind == _BOOL:
        return bool(table.scalar(fb.ONLY_FIELD, "?"))
    if kind == _DOUBLE:
        return float(table.scalar(fb.ONLY_FIELD, "d"))
    raise too_new(f"test value type {kind}")


def _tensor(table: Table) -> BundledTensor:
    number = table.scalar(_TENSOR_SCALAR_TYPE, "B")
    if number >= len(DType):
        raise too_new(f"dtype {number}")
    dtype, shape = DType(number), table.vector(_TENSOR_SIZES, "i")
    dim_order, data = table.vector(_TENSOR_DIM_ORDER, "B"), table.byte_view(_TENSOR_DATA)
    if sorted(dim_order) != list(range(len(shape))) or min(shape, default=0) < 0:
        raise DamageError("a tensor of a test case has an invalid shape or dim order")
    # The exporter stores a view's whole storage, and the runtime reads only its start.
    needed = tensor_bytes(dtype, shape)
    if len(data) < needed:
        raise DamageError(f"a tensor of a test case has {len(data):,} bytes of {needed:,}")
    table.buffer.spend(needed // 64)
    return BundledTensor(dtype, shape, dim_order, bytes(data[:needed]))
