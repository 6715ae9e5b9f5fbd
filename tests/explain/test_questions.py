"""check and diff."""

import re

import pytest

import opsel as library
from opsel.executorch.catalog import load_catalog
from support import MODELS, need_package, opsel
from support.programs import program
from support.selections import ADD, ADD_HALF, ADD_INT, ADD_MUL, refusal

DYNAMIC, DELEGATED = MODELS / "dynamic_shapes.pte", MODELS / "linear_xnnpack.pte"


def gaps(*args):
    result = opsel("check", *args, "--format=json")
    report = result.json("check")
    assert result.status == bool(report["gaps"]) == (not report["ok"])
    return [" ".join([gap["kind"], gap["name"], *gap["dtypes"][:3]]) for gap in report["gaps"]]


def test_a_missing_kernel_names_the_library_that_has_it():
    assert opsel("check", "aten::_fft_r2c.out", ADD, "--kernels", "portable")[:2] == (
        1,
        "Not OK: 1 gap in the kernel libraries\n\n"
        "missing aten::_fft_r2c.out: no kernel in portable\n"
        "  needed by aten::_fft_r2c.out\n"
        "  optimized has it: add --kernels optimized.\n\n"
        "portable: 1 operator; link portable_kernels\n",
    )


def test_prims_macro_operators_and_delegates_are_named_with_what_to_link():
    result = opsel("check", DYNAMIC, DELEGATED, "llama::custom_sdpa.out", "--kernels=portable")
    assert (result.status, re.sub(r"Not checked: .*\n", "", result.stdout)) == (
        0,
        "OK: 11 operators found in the kernel libraries\n"
        "portable: 6 operators; link portable_kernels\n"
        "prim, part of the runtime: 4 operators; link executorch\n"
        "registered by macro: 1 operator; link custom_ops\n"
        "delegate XnnpackBackend: link xnnpack_backend\n",
    )


def test_the_built_in_libraries_are_the_default():
    assert gaps(MODELS, "_fft_r2c", "sort.values") == ["operator aten::sort.values"]


def test_a_shipped_selection_is_judged_as_its_dtype_header_would(here):
    opsel("generate", ADD_HALF, "-o", "shipped")
    against = "--against=shipped/selected_operators.yaml"
    assert gaps(ADD, against) == []
    assert gaps(ADD_INT, ADD_MUL, DELEGATED, against) == [
        "dtype aten::add.out Int",
        "operator aten::mul.out",
        "backend XnnpackBackend",
    ]
    assert gaps("add.out", against) == ["dtype aten::add.out BFloat16 Bits16 Bits1x8"]
    assert gaps(ADD_HALF, "--against", ADD) == ["dtype aten::add.out Half"]
    assert gaps(MODELS, "sort.values", "--against=Y") == ["operator aten::sort.values"]


def test_prims_count_as_present_unless_the_build_pruned_them(here):
    opsel("generate", ADD, "-o", "all")
    opsel("generate", ADD, "--prune-prims", "-o", "pruned")
    assert gaps("sym_numel", "--against=all") == []
    assert gaps("sym_numel", "--against=pruned") == ["operator aten::sym_numel"]


@pytest.mark.parametrize(
    "text",
    [
        "operators: {aten::add: {}}\net_kernel_metadata: {aten::add: [default]}",
        "operators: {aten::add.out: {}}\net_kernel_metadata: {}",
        "operators: {aten::add.out: {is_root_operator: no}}\n"
        "et_kernel_metadata: {aten::add.out: [default]}",
    ],
)
def test_a_shipped_yaml_counts_only_what_codegen_registered(text, here):
    (here / "s.yaml").write_text(text)
    assert gaps(ADD, "--against=s.yaml") == ["operator aten::add.out"]


@pytest.mark.parametrize(
    "start",
    [b"\x7fELF\2\1", b"\xcf\xfa\xed\xfe", b"MZ\x90\0", b"\xff" * 9000, b"\0\x20\0\x20\xf7\x47"],
)
def test_a_binary_is_searched_for_whole_c_strings(start, here):
    decoys = b"\0aten::mul.out_v2\0my_aten::mul.out\0not found: aten::mul.out\0aten::mul.out"
    embedded = program(["aten::copy_"], backends=["XnnpackBackend"])
    (here / "fw.bin").write_bytes(start + b"aten::add.out\0" + embedded + decoys)
    assert gaps(ADD_MUL, DELEGATED, "copy_", "--against=fw.bin") == [
        "operator aten::copy_",
        "backend XnnpackBackend",
    ]
    # A name that stands whole, or as the tail of a message, proves nothing either way.
    assert opsel("check", ADD_MUL, "--against=fw.bin", "--assume=all-dtypes").status == 3


def test_the_wheels_libraries_are_read_correctly():
    folder = need_package("executorch") / "lib"
    portable, optimized, quantized, _ = (set(one.kernels) for one in load_catalog().built_in)
    everything = library.load(",".join(portable | optimized | quantized), DYNAMIC, DELEGATED)
    found = library.check(everything, folder / "libexecutorch_kernels_optimized.so")
    assert {gap.name for gap in found.gaps} == quantized | {"XnnpackBackend"}
    assert library.check(everything, folder.glob("libexecutorch*.so"), assume="all-dtypes").ok


def test_a_build_that_cannot_be_read_is_not_an_answer(here):
    (here / "app.apk").write_bytes(b"PK\x03\x04" + bytes(50))
    (here / "cut.pte").write_bytes(b"\x1c\0\0")
    assert "unpack" in refusal("check", ADD, "--against=app.apk")
    assert "cut short" in refusal("check", ADD, "--against=cut.pte")
    assert "no such file" in refusal("check", ADD, "--against=fw.elf")
    assert "empty" in refusal("check", ADD, "--against=")
    assert "Y names no operator" in refusal("check", "Y", "--against", ADD)


def test_diff(here):
    (here / "old").write_text(f"{ADD_HALF}\nsub.out\n")
    (here / "new").write_text(f"{ADD_MUL}\n{DELEGATED}\n")
    assert opsel("diff", "@old", "@new")[:2] == (
        1,
        "+ aten::mul.out\n- aten::sub.out\n+ delegate XnnpackBackend\n"
        "~ aten::add.out: Half -> Float\n",
    )
    assert opsel("diff", "@old", "@new", "--format=json").json("diff")["dtypes"] == {
        "aten::add.out": {
            "old": ["Half"],
            "new": ["Float"],
            "added": ["Float"],
            "removed": ["Half"],
        }
    }
    opsel("generate", "@new", "-o", "out")
    assert opsel("diff", "@new", "out").status == 0
    assert opsel("diff", ADD, "Y")[:2] == (1, "+ every operator\n")
