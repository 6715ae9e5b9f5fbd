import re
import sys

import pytest

from opsel.executorch.catalog import load_catalog
from opsel.executorch.dtypes import DType, promote
from opsel.selection.selectors.detect import Kind, detect
from support import REPO, need_package, opsel
from support.cmake import run
from support.selections import dtypes_of, refusal


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("relu", ["aten::relu.out"]),
        ("torch.ops.aten.relu.default", ["aten::relu.out"]),
        ("exir_ops.edge.aten.mul.Scalar", ["aten::mul.Scalar_out"]),
        ("aten.log", ["aten::log.out"]),
        ("ATEN::add.out", ["aten::add.out"]),
        ("aten::pow.Tensor_Scalar", ["aten::pow.Tensor_Scalar_out"]),
        ("aten::arange.start_step", ["aten::arange.start_out"]),
        ("aten::topk.default", ["aten::topk.values"]),
        ("aten::_native_batch_norm_legit.default", ["aten::_native_batch_norm_legit.out"]),
        ("aten.copy_.default", ["aten::copy_"]),
        ("aten::sym_size", ["aten::sym_size.int"]),
        ("executorch_prim.et_view.default", ["executorch_prim::et_view.default"]),
        ("dim_order_ops._to_dim_order_copy.default", ["dim_order_ops::_to_dim_order_copy.out"]),
        (
            "quantized_decomposed::quantize_per_tensor.tensor",
            ["quantized_decomposed::quantize_per_tensor.Tensor_out"],
        ),
        ("torch.ops.acme.gate.out", ["acme::gate.out"]),
    ],
)
def test_a_typed_name_resolves(typed, names):
    assert list(dtypes_of(typed)) == names


def test_every_known_name_is_itself():
    names = sorted(load_catalog().operator_names())
    result = opsel("inspect", ",".join(names), "--format", "list")
    assert result.stdout == ",".join(names) + "\n"
    assert "means" not in result.stderr and "warning" not in result.stderr


def test_resolution_says_what_it_did():
    assert opsel("inspect", "aten::add,mean.dim,aten::sort.values").stderr == (
        "opsel: note: aten::add means every overload: aten::add.Scalar_out, aten::add.out\n"
        "opsel: note: mean.dim becomes its out variant aten::mean.out\n"
        "opsel: warning: aten::sort.values: no known kernel. "
        "Decompose it at export, or pass your own library's YAML to --kernels.\n"
    )


def test_an_operator_that_a_library_yaml_declares_gets_no_warning(here):
    (here / "ops.yaml").write_text("- func: acme::gate.out(Tensor x) -> Tensor")
    assert opsel("inspect", "ops.yaml", "--format=list") == (0, "acme::gate.out\n", "")


def test_an_unknown_name_is_refused_unless_allowed():
    assert "PyTorch has no operator 'aten::addd.out'" in refusal("inspect", "addd.out")
    assert dtypes_of("addd.out", "--allow-unknown") == {"aten::addd.out": None}


def test_a_bare_name_in_another_tools_yaml_is_resolved(here):
    (here / "s.yaml").write_text(
        "operators: {aten::add: {}}\net_kernel_metadata: {aten::add: [default]}"
    )
    assert list(dtypes_of("s.yaml")) == ["aten::add.Scalar_out", "aten::add.out"]


@pytest.mark.parametrize(
    ("argument", "kind"),
    [
        ("off", Kind.NOTHING),
        ("1", Kind.EVERYTHING),
        ("[x].pte", Kind.JSON),
        ("@list", Kind.ARGUMENT_FILE),
        ("-", Kind.STDIN),
        ("aten::add.out", Kind.PATH),
    ],
)
def test_the_first_row_that_fits_wins_over_an_existing_file(argument, kind):
    assert detect(argument, exists=True) is kind


def test_promotion_is_pytorchs():
    need_package("torch")
    import torch

    pairs = 0
    for left in DType:
        for right in DType:
            if (ours := promote(left, right)) is not None:
                theirs = torch.promote_types(
                    *(getattr(torch, one.torch_name) for one in (left, right))
                )
                # PyTorch's complex BFloat16 is newer than ExecuTorch's table.
                assert theirs == getattr(torch, ours.torch_name) or "bcomplex" in str(theirs)
                pairs += 1
    assert pairs > 200


def test_the_shipped_tables_match_the_installed_packages():
    need_package("executorch")
    assert run(sys.executable, REPO / "tools/update_tables.py", "--check") == ""


def test_the_shipped_prims_are_the_runtimes():
    runtime = (need_package("executorch") / "lib/libexecutorch.so").read_bytes()
    names = re.findall(rb"((?:aten|executorch_prim)::[\w.]+)\0", runtime)
    assert {name.decode() for name in names} == set(load_catalog().prims.kernels)
