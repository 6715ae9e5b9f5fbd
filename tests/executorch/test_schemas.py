import pytest

from opsel.executorch.catalog import load_catalog
from opsel.executorch.schemas import schema_types, shipped_types


@pytest.mark.parametrize(
    ("schema", "types"),
    [
        ("my::f.out(Tensor a, *, Tensor(a!) out) -> Tensor(a!)", "Tensor Tensor! -> Tensor!"),
        (
            "f(SymInt[2] s=[0, 1], int[1]? d=None, Tensor?[] i, Tensor(a!)[] out) -> ()",
            "int[] int[]? Tensor?[] Tensor[]! ->",
        ),
        (
            "f(str mode='a, int b', Tensor(a!) x,Tensor(b!) y)->(Tensor(a!) x, Tensor(b!) y)",
            "str Tensor! Tensor! -> Tensor! Tensor!",
        ),
        ("my::f.out", ""),
    ],
)
def test_a_schema_keeps_what_decides_its_kernels_signature(schema, types):
    assert schema_types(schema) == types


def test_every_built_in_kernel_has_types():
    operators = {name for library in load_catalog().built_in for name in library.kernels}
    assert {name for name in operators if not shipped_types(name)} == set()
