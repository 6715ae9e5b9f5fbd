"""What opsel cannot see is unknown, and unknown allows more."""

import json

import pytest

import opsel as library
from opsel import DType
from opsel.cxx.sources import MOST_IN_A_LIBRARY
from opsel.emit.headers import variants_header
from opsel.executorch.dtypes import ALL_DTYPES, dtype_names
from opsel.executorch.switch_table import measured_fixed_dtypes
from opsel.pruning.dtype_table import dtype_table
from opsel.pruning.kernel_sources import scan_kernels
from support import DATA, need_package
from support.cmake import run
from support.kernels import INCLUDES, compile_object, link, write_files
from support.selections import ADD, library_yaml

FAULTS = DATA / "faults"
GATE = "void gate_out(const Tensor& in%s) { %s }"
SWITCH = 'ET_SWITCH_REAL_TYPES(%s, ctx, "gate", T, [&] {});'


def table(*selectors, sources=(), **options):
    loaded = library.load(*selectors, **options)
    scanned = scan_kernels(loaded, list(map(str, sources))).scanned if sources else {}
    return dtype_table(loaded.selection, loaded.catalog, scanned)


def test_reading_a_kernel_whose_helper_is_missing_takes_nothing_away():
    selector = json.dumps({"tanh.out": "Float", "acme::gate.out": ["Double"]})
    unread, read = table(selector), table(selector, sources=[FAULTS / "vendor"])
    assert DType.Double in read.allowed("operator()")
    assert all(read.allowed(tag) >= unread.allowed(tag) for tag in {*unread.by_tag, *read.by_tag})
    build = library.generate(library.load(selector), kernel_sources=[FAULTS / "vendor"])
    assert any(note.warning and "pattern.h" in note.text for note in build.notes)


def test_a_vendors_kernel_is_unknown_although_it_has_the_name_of_executorchs(tmp_path):
    (tmp_path / "vendor.yaml").write_text(library_yaml("mul.out"))
    portable = need_package("executorch") / "kernels/portable/functions.yaml"
    selector = '{"tanh.out": "Float", "mul.out": "Double"}'
    for first, borrows in ((tmp_path / "vendor.yaml", True), (portable, False)):
        found = table(selector, kernels=[first, "portable"])
        assert (DType.Double in found.allowed("operator()")) == borrows


def test_a_symlinked_subfolder_is_read_and_a_loop_ends(tmp_path):
    write_files(tmp_path, {"elsewhere/gate.cpp": GATE % ("", SWITCH % "ScalarType::Short")})
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "kernels")
    found = table('{"acme::gate.out": "Float"}', sources=[tmp_path / "kernels"])
    assert dtype_names(found.allowed("gate")) == ["Float", "Short"]


def test_of_a_whole_project_the_kernels_are_read_and_a_helper_left_out_is_unknown(tmp_path):
    files = {
        f"other/{number}.cpp": "int size() { return 0; }" for number in range(MOST_IN_A_LIBRARY)
    }
    files["gate.cpp"] = "ScalarType pick();\n" + GATE % ("", SWITCH % "pick()")
    files["pick.cpp"] = "ScalarType pick() { return ScalarType::Short; }"
    write_files(tmp_path, files)
    assert table('{"acme::gate.out": "Float"}', sources=[tmp_path]).allowed("gate") == ALL_DTYPES
    write_files(tmp_path, {"pick.h": "", "gate.cpp": '#include "pick.h"\n' + files["gate.cpp"]})
    found = table('{"acme::gate.out": "Float"}', sources=[tmp_path])
    assert dtype_names(found.allowed("gate")) == ["Float", "Short"]


MAKES_A_TENSOR = """
#include <executorch/extension/tensor/tensor_ptr.h>
using namespace executorch;
int %s() {
  return extension::make_tensor_ptr<float>({1}, {1.0f}, {}, {}, aten::ScalarType::%s)->dim() - 1;
}
"""


def test_a_template_of_executorchs_works_whichever_copy_the_linker_keeps(tmp_path):
    sources = {"kernel.cpp": ("kernel", "Double"), "main.cpp": ("main", "Half")}
    write_files(tmp_path, {name: MAKES_A_TENSOR % parts for name, parts in sources.items()})
    pruned = compile_object(tmp_path / "kernel.cpp", variants_header(table(ADD)))
    whole = compile_object(tmp_path / "main.cpp")
    run(link(pruned, whole))
    run(link(whole, pruned))


def test_a_tag_in_a_users_header_allows_every_dtype(tmp_path):
    cast = SWITCH.replace('"gate"', "kCast") % "in.scalar_type()"
    files = {
        "cast.h": f'constexpr char kCast[] = "cast";\ninline void cast(Tensor in) {{ {cast} }}',
        "gate.cpp": '#include "cast.h"\n' + GATE % ("", "cast(in);" + SWITCH % "in.scalar_type()"),
    }
    write_files(tmp_path, files)
    found = table('{"acme::gate.out": "Float"}', sources=[tmp_path])
    assert (found.allowed("cast"), found.allowed("gate")) == (ALL_DTYPES, {DType.Float})


@pytest.mark.parametrize(
    ("operator", "tag", "needed"),
    [
        ("native_dropout.out", "native_dropout.out", "Bool"),
        ("max_pool2d_with_indices.out", "max_pool2d_with_indices.out", "Long"),
        ("index.Tensor_out", "index.Tensor_out", "Bool Byte Int Long"),
        (
            "quantized_decomposed::embedding_4bit.out",
            "quantized_decomposed::embedding_xbit.out",
            "Int Long",
        ),
    ],
)
def test_naming_a_dtype_leaves_masks_and_indices_their_own(operator, tag, needed):
    assert {*needed.split()} <= {*dtype_names(table(operator, dtypes="Float").allowed(tag))}


def test_a_users_own_mask_and_indices_are_told_by_their_names(tmp_path):
    parameters = ", const Tensor& attention_mask, const Tensor& token_ids"
    write_files(tmp_path, {"gate.cpp": INCLUDES + GATE % (parameters, SWITCH % "in.scalar_type()")})
    found = table("acme::gate.out", dtypes="Float", sources=[tmp_path])
    assert dtype_names(found.allowed("gate")) == ["Bool", "Float", "Int", "Long"]


def test_every_portable_aten_operator_has_measured_fixed_dtypes():
    portable = library.load("N").catalog.built_in[0].kernels
    names = (name for name in portable if name.startswith("aten::"))
    assert [name for name in names if measured_fixed_dtypes(name, frozenset()) is None] == []
