"""Hand-written switches over `ET_FORALL_*` lists, as the quantized kernels have them."""

import json
import re

import pytest

import opsel as library
from opsel.emit.headers import variants_header
from opsel.executorch.dtypes import REALS, dtype_names
from opsel.pruning.dtype_table import dtype_table
from opsel.pruning.kernel_sources import prune
from support import DATA, need_program
from support.cmake import run
from support.kernels import INCLUDES, compile_object, link, write_files

QUANTIZED = DATA / "quantized"
SELECTOR = json.dumps({"acme::pack.out": "v1/6;0|1;0|1;0"})

# `pack_out` has nested switches. The template in the header has the same shape and the same macro.
LIBRARY = {
    "shared.h": INCLUDES
    + """
#include <cstdio>
template <typename In, typename Out> __attribute__((noinline)) void pack() {
  printf("%zu to %zu\\n", sizeof(In), sizeof(Out));
}
#define WIDTH(ctype, dtype) case ScalarType::dtype: return sizeof(ctype);
template <int> __attribute__((noipa)) int width(const Tensor& in) {
  switch (in.scalar_type()) { ET_FORALL_REAL_TYPES(WIDTH) default: return 0; }
}
""",
    "pack.cpp": """
#include "shared.h"
#define TO(In, Out, dtype) case ScalarType::dtype: pack<In, Out>(); break;
#define FROM(In, dtype) \\
  case ScalarType::dtype: \\
    switch (out.scalar_type()) { ET_FORALL_INT_TYPES_WITH(In, TO); default: puts("unhandled"); } \\
    break;
int pack_out(const Tensor& in, Tensor& out) {
  switch (in.scalar_type()) { ET_FORALL_FLOAT_TYPES(FROM); default: puts("unhandled"); }
  return width<0>(in);
}
""",
}
MAIN = """
#include "shared.h"
#include <executorch/runtime/platform/runtime.h>
int pack_out(const Tensor& in, Tensor& out);
int main(int count, char** dtypes) {
  executorch::runtime::runtime_init();
  TensorImpl first(ScalarType(atoi(dtypes[1])), 0, nullptr);
  TensorImpl second(ScalarType(atoi(dtypes[count - 1])), 0, nullptr);
  Tensor in(&first), out(&second);
  count == 3 ? pack_out(in, out) : printf("%d\\n", width<0>(in));
}
"""


def header_for(folder, selector=SELECTOR):
    return variants_header(
        prune(library.load(selector), sorted(map(str, folder.glob("*.cpp")))).table
    )


def case_macros(header):
    return set(re.findall(r"#define OPSEL_CASE_MACRO_0_(\w+)", header))


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_files(folder, LIBRARY)
    pruned = compile_object(folder / "pack.cpp", header_for(folder), "-Os")
    write_files(folder, {"main.cpp": MAIN})
    return pruned, compile_object(folder / "main.cpp", None, "-Os")


@pytest.mark.parametrize("compiler", ["g++", "clang++", "arm-none-eabi-g++"])
def test_a_users_own_library_keeps_only_the_selected_cases(compiler, tmp_path):
    write_files(tmp_path, LIBRARY)
    flags = ("-Os", "-Wall", "-Wimplicit-fallthrough", "-Werror", "-Wno-attributes")
    pruned = compile_object(tmp_path / "pack.cpp", header_for(tmp_path), *flags, compiler=compiler)
    symbols = run(need_program("nm"), "-C", pruned)
    assert re.findall(r"pack<(.*)>", symbols) == ["float, signed char"]


def test_a_selected_dtype_runs_and_a_refused_one_fails_with_a_message(objects):
    program = link(*objects)
    assert run(program, 6, 1) == "4 to 1\n"
    assert "dtype '2' not selected for operator pack_out" in run(program, 6, 2, ok=False)
    assert "dtype '7' not selected for operator pack_out" in run(program, 7, 1, ok=False)
    assert run(program, 11, 1) == "unhandled\n"


def test_a_template_that_unpruned_code_shares_is_the_same_in_both_files(objects):
    def code(path):
        section = "-j.text._Z5widthILi0EEiRKN10executorch7runtime7etensor6TensorE"
        listing = run(need_program("objdump"), "-d", section, path)
        return re.sub(r"<.*>", "", listing.partition("Disassembly")[2])

    assert code(objects[0]) == code(objects[1]) != ""
    for order in (objects, objects[::-1]):
        assert run(link(*order), 7) == "8\n"


SWITCH = "int pack_out(const Tensor& in) { switch (in.scalar_type()) { %s default: return 0; } }\n"
CASE = "#define CASE(ctype, dtype) case ScalarType::dtype: return sizeof(ctype);\n"
LISTED = SWITCH % "ET_FORALL_INT_TYPES(CASE)"
OTHER_USES = {
    "a table": "#define CASE(ctype, dtype) sizeof(ctype),\n"
    "int pack_out(int at) { const size_t all[] = {ET_FORALL_INT_TYPES(CASE)}; return all[at]; }",
    "a case that falls through": "#define CASE(ctype, dtype) case ScalarType::dtype:\n"
    + SWITCH % "ET_FORALL_INT_TYPES(CASE) return 1;",
    "a label before the list": CASE + SWITCH % "case ScalarType::Bool: ET_FORALL_INT_TYPES(CASE)",
    "a switch on no tensor's dtype": CASE + LISTED.replace("in.scalar_type()", "choose(in)"),
    "a second meaning of the name": f"{CASE}{LISTED}#undef CASE\n"
    "#define CASE(ctype, dtype) template void work<ctype>();\nET_FORALL_INT_TYPES(CASE)",
    "a macro that is not found": LISTED,
}


@pytest.mark.parametrize("use", OTHER_USES)
def test_a_list_that_is_used_in_another_way_is_left_whole(use, tmp_path):
    write_files(tmp_path, {"pack.cpp": CASE + LISTED})
    assert case_macros(header_for(tmp_path)) == {"CASE"}
    write_files(tmp_path, {"pack.cpp": OTHER_USES[use]})
    assert not case_macros(header_for(tmp_path))


def test_a_users_table_may_share_its_macros_name_with_a_quantized_kernel(tmp_path):
    model = QUANTIZED / "ds_cnn_int8.pte"
    assert "QUANTIZE_IMPL" in case_macros(header_for(tmp_path, model))
    table = OTHER_USES["a table"].replace("CASE", "QUANTIZE_IMPL")
    write_files(tmp_path, {"table.cpp": INCLUDES + table})
    compile_object(tmp_path / "table.cpp", header_for(tmp_path, model), "-fsyntax-only")


def test_a_function_that_only_the_application_calls_keeps_every_dtype(tmp_path):
    write_files(tmp_path, {"pack.cpp": CASE + LISTED + LISTED.replace("pack_out", "for_the_app")})
    assert re.search(r'"for_the_app"[^{]*{\n +return true;', header_for(tmp_path))


@pytest.mark.parametrize(
    ("model", "tag", "expected"),
    [
        ("ds_cnn_int8", "dequantize_per_channel_out", "Char Float"),
        ("ds_cnn_int8", "quantize_per_tensor_out", "Char Float"),
        ("per_channel_u8_f32", "dequantize_per_channel_out", "Byte Float"),
        ("round_trip_i16", "dequantize_per_tensor_out", "Float Short"),
        ("dequantize_to_half", "dequantize_per_tensor_out", "Char Half"),
    ],
)
def test_a_quantizing_kernel_gets_the_dtypes_of_its_data_alone(model, tag, expected):
    loaded = library.load(QUANTIZED / f"{model}.pte")
    allowed = dtype_table(loaded.selection, loaded.catalog).allowed(tag)
    assert dtype_names(allowed) == expected.split()


def test_a_named_dtype_says_nothing_of_how_the_data_is_quantized():
    loaded = library.load("quantized_decomposed::dequantize_per_tensor.out", dtypes="Float")
    table = dtype_table(loaded.selection, loaded.catalog)
    assert table.allowed("dequantize_per_tensor_out") >= REALS
