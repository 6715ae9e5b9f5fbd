"""Reading a user's own kernels: their switch tags, and which files a selection needs."""

import re

import pytest

import opsel as library
from opsel.pruning.kernel_sources import prune
from support.selections import compiled_files, library_yaml


def switch(tag='"add.out"'):
    return f"ET_SWITCH_REAL_TYPES(t, ctx, {tag}, T, [&] {{}});"


def function(name, body):
    return f"void {name}() {{ {body} }}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def allowed_for_add(folder, gate):
    """The dtypes of add's tag, when add is Float and a vendor's gate is Double."""
    write(folder, {"add.cpp": function("add_out", switch()), **gate})
    selector = '{"add.out": "Float", "acme::gate.out": "v1/7;0|7;0", "mm.out": "Char"}'
    header = compiled_files(selector, kernel_sources=[folder])["selected_op_variants.h"]
    return re.search(r'"add\.out".*?// ([^\n]*)', header, re.DOTALL)[1]


BORROWERS = {
    "literal": function("gate_out", switch()),
    "constant": 'static const char tag[] = "add" ".out";' + function("gate_out", switch("tag")),
    "call": function("gate_out", "add_out();"),
    "header": '#include "inc/run.h"\n' + function("gate_out", 'run<1>("add.out");'),
    "stringified": "#define TAG(x) #x\n" + function("gate_out", switch("TAG(add.out)")),
    "macro": f"#define KERNEL(name) \\\n{function('name', switch())}KERNEL(gate_out)",
    "unbalanced": f"#if A\nvoid gate_out(int) {{\n#else\nvoid gate_out() {{\n#endif\n{switch()} }}",
    "named in the yaml": function("odd_name", switch()),
}


@pytest.mark.parametrize("how", BORROWERS)
def test_a_kernel_that_switches_under_anothers_tag_widens_it(how, tmp_path):
    name = "odd_name" if "odd_name" in BORROWERS[how] else "gate_out"
    files = {
        "g.cpp": BORROWERS[how],
        "inc/run.h": f"template <int N> void run(const char* tag) {{ {switch('tag')} }}",
        "ops.yaml": f"- func: acme::gate.out()\n  kernels: [{{kernel_name: acme::{name}}}]",
    }
    assert allowed_for_add(tmp_path, files) == "Double, Float"


def test_a_kernel_with_its_own_tag_does_not(tmp_path):
    gate = '// add_out(), "add.out"\n' + function("gate_out", switch('"gate"'))
    assert allowed_for_add(tmp_path, {"g.cpp": gate}) == "Float"


def test_a_compute_type_that_the_kernel_names_is_allowed(tmp_path):
    body = "auto t = ScalarType::Long; if (u == ScalarType::Byte) {} " + switch()
    assert allowed_for_add(tmp_path, {"g.cpp": function("gate_out", body)}) == "Double, Float, Long"


LIBRARY = {
    "functions.yaml": library_yaml("add.out", "mul.out", "sub.out"),
    "add.cpp": "namespace { int local() { return 1; } }\nvoid add_out() { local(); shared(); }",
    "mul.cpp": "static int local() { return 2; }\nvoid mul_out() { only_for_mul(table[0]); }",
    "sub.cpp": "void sub_out() { add_out(); }",
    "shared.cpp": "void shared() {}\nvoid unused() { Deep().go(); }",
    "deep.cpp": "void Deep::go() {}",
    "mul_helper.cpp": "template <typename T> void only_for_mul(T) {}\n"
    "template void only_for_mul<int>(int);",
    "table.cpp": "extern const int table[] = {1, 2};",
}


def kept(folder, selector, **more):
    write(folder, LIBRARY | {f"{name}.cpp": text for name, text in more.items()})
    paths = sorted(map(str, folder.glob("*.cpp")))
    options = {"always_kept": [], "include_dirs": [], "top_folders": [], "yaml_paths": []}
    dropped = prune(library.load(selector), paths, **options).dropped
    return " ".join(path.stem for path in sorted(folder.glob("*.cpp")) if str(path) not in dropped)


@pytest.mark.parametrize(
    ("selector", "files"),
    [
        ("N", ""),
        ("add.out", "add deep shared"),
        ("sub.out", "add deep shared sub"),
        ("mul.out,sym_size.int", "mul mul_helper table"),
        ("Y", "add deep mul mul_helper shared sub table"),
    ],
)
def test_the_needed_files(selector, files, tmp_path):
    assert kept(tmp_path, selector) == files


@pytest.mark.parametrize(
    "text",
    [
        "void called_by_the_application() {}",
        'void relu_out() {}\nEXECUTORCH_LIBRARY(acme, "x.out", relu_out);',
        "void relu_out() {}\nstatic auto done = set_up();",
        'void relu_out() {}\nstatic Registrar one("x", relu_out);',
        "void relu_out() {}\n__attribute__((constructor)) static void start() {}",
        "void relu_out() {}\nUNKNOWN_MACRO(thing)",
        "void relu_out() {}\nbool operator==(const A&, const A&) { return true; }",
        "void relu_out() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n } }",
    ],
)
def test_where_unsure_the_file_is_kept(text, tmp_path):
    assert kept(tmp_path, "N", extra=text) == "extra"


INIT = "struct Init { Init(int = 0); };\n"


@pytest.mark.parametrize(
    "text",
    [
        INIT + "static Init init;",
        INIT + "static Init init{};",
        INIT + "static Init init(1);",
        INIT + "static Init init(kFirst);",
        INIT + "static Init init = 1;",
        INIT + "namespace { Init inits[2]; }",
        INIT + "static struct Init init;",
        INIT + "const ::Init& init = Init();",
        "static struct { int done = set_up(); } init;",
        "struct Holder { static inline Init init; };",
        "static bool done = [] { return true; }();",
        '#include "constructs.h"',
        "#define START(name) static Init name;\nSTART(init)",
        'extern "C" void HardFault_Handler() {}',
        "void et_pal_abort() {}",
        "void on_start() {}",
        "__attribute__((weak)) void trace(Tensor& in);\nvoid trace(Tensor& in) {}",
        "int stack_bytes = 4096;",
    ],
)
def test_a_static_object_or_a_hook_beside_an_unselected_kernel_keeps_the_file(text, tmp_path):
    (tmp_path / "constructs.h").write_text("static Init from_the_header;")
    assert kept(tmp_path, "N", extra="void relu_out() {}\n" + text) == "extra"


@pytest.mark.parametrize(
    "text",
    [
        "static int calls = 0;",
        "static const float table[] = {1.0f, 2.0f};",
        "constexpr Limits limits{1, 2};",
        'static const char* const name = "relu";',
        "struct Init { Init(); };",
        "static void helper(const Tensor& in);",
        "void used_by_relu() {}",
    ],
)
def test_plain_data_and_helpers_beside_an_unselected_kernel_do_not(text, tmp_path):
    assert kept(tmp_path, "N", extra=text + "\nvoid relu_out() { used_by_relu(); }") == ""


def test_a_kernel_of_unknown_name_may_hide_beside_a_known_one(tmp_path):
    text = "void relu_out() {}\nvoid my_gate(Tensor& out) {}"
    assert "extra" in kept(tmp_path, "acme::gate.out", extra=text)
    assert "extra" not in kept(tmp_path, "add.out", extra=text)
