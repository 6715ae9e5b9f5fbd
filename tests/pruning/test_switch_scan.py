"""Kernels written to mislead the scan. A real compiler and a real run say what each one asks for.

Every kernel gets a Char tensor. ATen's `add` and `tanh` are selected for Float alone, so the scan
must see a switch under their tags, and must see where a dtype other than Char comes from.
"""

import json
import random
import re

import pytest

import opsel as library
from opsel import DType
from opsel.emit.headers import variants_header
from opsel.executorch.dtypes import ALL_DTYPES
from opsel.pruning.dtype_table import dtype_table
from opsel.pruning.kernel_sources import prune, scan_kernels
from support.cmake import run
from support.kernels import compile_object, link, write_files

SELECTOR = json.dumps({"add.out": "Float", "tanh.out": "Float", "acme::gate.out": "v1/1;0|1;0"})
PARAMETERS = "KernelRuntimeContext& ctx, const Tensor& in"


def switch(tag='"gate"', dtype="in.scalar_type()"):
    return f"ET_SWITCH_REALB_TYPES({dtype}, ctx, {tag}, CTYPE, [&] {{}});"


def kernel(body, before="", **other_files):
    """The kernel also has an honest switch, so that the scan has no cause for suspicion."""
    head = f"void gate_out({PARAMETERS}, const Scalar& value, ScalarType wanted)"
    files = {name.replace("_", "."): text for name, text in other_files.items()}
    return {**files, "gate.cpp": f"{before}\n{head} {{\n{switch()}\n{body}\n}}\n"}


def on(dtype, before=""):
    return kernel(switch(dtype=dtype), before)


def under(tag, before=""):
    return kernel(switch(tag), before)


ADDS = switch('"add.out"')
ADD = f"void add_impl({PARAMETERS}) {{ {ADDS} }}"
BY_DTYPE = f"void by_dtype(KernelRuntimeContext& ctx, ScalarType type) {{ {switch(dtype='type')} }}"
OF_VALUE = "get_scalar_dtype(value)"

RESOLVED = {
    "literal": under('"add.out"'),
    "adjacent literals": under('"add" ".out"'),
    "raw string": under('R"(add.out)"'),
    "offset into a string": under('"aten::add.out" + 6'),
    "__func__": under("__func__"),
    "stringified": under("TEXT(add.out)", "#define TEXT(x) #x"),
    "pieces": under('OUT("add")', '#define OUT(name) name ".out"'),
    "no tag in sight": {
        "gate.cpp": "const char tag[] = {'a', 'd', 'd', '.', 'o', 'u', 't', 0};\n"
        f"void gate_out({PARAMETERS}, const Scalar&, ScalarType) {{ {switch('tag')} }}"
    },
    "helper in another file": kernel(
        "add_impl(ctx, in);", f"void add_impl({PARAMETERS});", add_cpp=ADD
    ),
    "constant function pointer": kernel(
        "hook(ctx, in);", f"{ADD}\nstatic void (*const hook)({PARAMETERS}) = add_impl;"
    ),
    "table of function pointers": kernel(
        "hooks[0](ctx, in);", f"{ADD}\nvoid (*const hooks[])({PARAMETERS}) = {{add_impl}};"
    ),
    "constructor": kernel(
        "Step step(ctx, in);", f"struct Step {{ Step({PARAMETERS}) {{{ADDS}}} }};"
    ),
    "overloaded operator": kernel(
        "Pipe{ctx} << in;",
        "struct Pipe { KernelRuntimeContext& ctx; };\n"
        f"void operator<<(Pipe pipe, const Tensor& in) {{ auto& ctx = pipe.ctx; {ADDS} }}",
    ),
    "pasted call": kernel("CALL(add);", f"{ADD}\n#define CALL(name) name##_impl(ctx, in)"),
    "pasted in two steps": kernel(
        "RUN(add);", f"{ADD}\n#define JOIN(a, b) a##b\n#define RUN(x) JOIN(x, _impl)(ctx, in)"
    ),
    "pasted definition": kernel(
        "add_step(ctx, in);", f"#define STEP(x) void x##_step({PARAMETERS}) {{ {ADDS} }}\nSTEP(add)"
    ),
    "enumerator": on("ScalarType::Double"),
    "alias": on("ST::Double", "using ST = ScalarType;"),
    "C type": on("executorch::runtime::CppTypeToScalarType<double>::value"),
    "constant": on("kWide", "constexpr ScalarType kWide = ScalarType::Double;"),
    "local constant": kernel("const auto kOwn = ScalarType::Int;" + switch(dtype="kOwn")),
    "macro's parameter": kernel("ON(ScalarType::Int);", f"#define ON(TYPE) {switch(dtype='TYPE')}"),
    "default argument": on("pick()", "ScalarType pick(ScalarType t = ScalarType::Int) {return t;}"),
    "promoted constant": on("promoteTypes(in.scalar_type(), ScalarType::Byte)"),
    "a namesake of ExecuTorch's helper": on(
        "get_compute_type()", "ScalarType get_compute_type() { return ScalarType::Double; }"
    ),
    "scalar": on(OF_VALUE),
    "scalar's own macro": kernel(
        'ET_SWITCH_SCALAR_OBJ_TYPES(kind(value), ctx, "gate", T, [&] {});'
    ),
    "scalar through variables": kernel(
        f"auto one = {OF_VALUE}; ScalarType two = promoteTypes(in.scalar_type(), one);"
        + switch(dtype="two")
    ),
    "scalar passed on": kernel(f"by_dtype(ctx, {OF_VALUE});", BY_DTYPE),
    "scalar into a constructor": kernel(
        f"(void)Step(ctx, {OF_VALUE});",
        f"struct Step {{ {BY_DTYPE.replace('void by_dtype', 'Step')} }};",
    ),
    "scalar returned": on("of(value)", f"ScalarType of(Scalar value) {{ return {OF_VALUE}; }}"),
    "scalar into a lambda": kernel(
        f"auto step = [&](ScalarType type) {{ {switch(dtype='type')} }}; step({OF_VALUE});"
    ),
}
UNRESOLVED = {
    "cast": on("static_cast<ScalarType>(7)"),
    "cast to an alias": on("static_cast<Kind>(7)", "typedef executorch::aten::ScalarType Kind;"),
    "enumerator in a macro": on("ST::WIDE", "using ST = ScalarType;\n#define WIDE Double"),
    "C type's alias": on("CppTypeToScalarType<Wide>::value", "using Wide = double;"),
    "macro from a compiler flag": on("FROM_A_FLAG"),
    "conversion": on("toUnderlying(ScalarType::QInt32)"),
    "dtype argument": on("wanted"),
    "dtype argument passed on": kernel("by_dtype(ctx, wanted);", BY_DTYPE),
    "header that is not found": kernel("add_impl(ctx, in);", "#include <vendor/add.h>"),
    "function that is not found": kernel("::elsewhere(ctx, in);", f"void elsewhere({PARAMETERS});"),
    "another library's kernel": kernel("add_out(ctx, in);"),
    "generated wrapper": kernel("add_outf(ctx, in);"),
    "function pointer that is set elsewhere": kernel(
        "hook(ctx, in);",
        f"extern void (*hook)({PARAMETERS});",
        hook_cpp=f"{ADD}\nvoid (*hook)({PARAMETERS});\nstatic bool done = (hook = add_impl);",
    ),
    "std::function": kernel(
        "hook(ctx, in);",
        "extern Hook hook;",
        a_cpp=f"{ADD}\nusing Hook = std::function<void({PARAMETERS})>;\nHook hook;\n"
        "static bool done = bool(hook = add_impl);",
    ),
    "virtual method": kernel(
        "step->go(ctx, in);",
        '#include "step.h"',
        step_h=f"#pragma once\nstruct Base {{ virtual void go({PARAMETERS}) = 0; }};\n"
        "extern Base* step;",
        a_cpp=f'#include "step.h"\nstruct Mine : Base {{ void go({PARAMETERS}) {{ {ADDS} }} }};\n'
        "Base* step;\nstatic bool done = (step = new Mine);",
    ),
}
KERNELS = {"honest": kernel(""), **RESOLVED, **UNRESOLVED}

TRACER = f"""
#include <cstdio>
#include <functional>
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype) printf(";%s %d", et_switch_name, int(dtype))
#include <executorch/runtime/kernel/kernel_includes.h>
using namespace executorch::aten;
using namespace executorch::runtime;
// These stand for what ExecuTorch's other libraries define, and the scan never sees.
ScalarType get_scalar_dtype(Scalar) {{ return ScalarType::Double; }}
#define FROM_A_FLAG ScalarType::Double
ScalarType kind(Scalar) {{ return ScalarType::Double; }}
void add_out({PARAMETERS}) {{ {ADDS} }}
void add_outf({PARAMETERS}) {{ {ADDS} }}
void elsewhere({PARAMETERS}) {{ {ADDS} }}
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    found = {}
    for name, files in KERNELS.items():
        found[name] = tmp_path_factory.mktemp("kernel")
        write_files(found[name], files)
    return found


@pytest.fixture(scope="module")
def asked(folders, tmp_path_factory):
    """Each kernel's tags and dtypes. One program holds them all, each in a namespace."""
    build = tmp_path_factory.mktemp("tracer")
    write_files(build, {"vendor/add.h": ADD})
    lines, calls = [TRACER], []
    for number, folder in enumerate(folders.values()):
        includes = (f'#include "{path}"' for path in sorted(folder.glob("*.cpp")))
        lines += [f"namespace n{number} {{", *includes, "}"]
        calls.append(f'n{number}::gate_out(ctx, in, 0.5, ScalarType::Double); puts("");')
    lines.append(
        "int main() { KernelRuntimeContext ctx; TensorImpl impl(ScalarType::Char, 0, nullptr);"
        f"Tensor in(&impl); {' '.join(calls)} }}"
    )
    (build / "all.cpp").write_text("\n".join(lines))
    program = link(compile_object(build / "all.cpp", None, "-w", f"-I{build}"))
    return {
        name: {(one.rsplit(" ")[0], DType(int(one.rsplit(" ")[1]))) for one in line.split(";")[1:]}
        for name, line in zip(folders, run(program).splitlines(), strict=True)
    }


def scan(folder):
    loaded = library.load(SELECTOR)
    scanned, notes = scan_kernels(loaded, [str(folder)])
    return dtype_table(loaded.selection, loaded.catalog, scanned), notes


def refused(table, switches):
    return {(tag, dtype.name) for tag, dtype in switches if dtype not in table.allowed(tag)}


@pytest.mark.parametrize("name", [*RESOLVED, *UNRESOLVED])
def test_the_header_allows_what_the_kernel_asks(name, folders, asked):
    honest, _ = scan(folders["honest"])
    assert refused(honest, asked[name]), "the case asks for nothing that is hard to foresee"
    table, notes = scan(folders[name])
    assert not refused(table, asked[name])
    is_unknown = name in UNRESOLVED
    assert (table.allowed("gate") == ALL_DTYPES) == is_unknown
    assert any(note.warning and "acme::gate.out" in note.text for note in notes) == is_unknown


@pytest.mark.parametrize(
    "body",
    [
        "if (in.scalar_type() == ScalarType::Double) return;",
        f"if (!canCast({OF_VALUE}, in.scalar_type())) return;",
        "if (wanted != in.scalar_type()) return;",
        "if (toRealValueType(in.scalar_type()) != wanted) return;",
        "// add_out(ctx, in) would switch on ScalarType::Double",
    ],
)
def test_a_dtype_that_is_only_tested_widens_nothing(body, folders, tmp_path):
    (tmp_path / "gate.cpp").write_text(kernel(body)["gate.cpp"])
    assert scan(tmp_path) == scan(folders["honest"])


def test_damaged_sources_never_stop_the_scan(tmp_path):
    generator = random.Random(7)
    texts = [text for files in KERNELS.values() for text in files.values()]
    loaded = library.load(SELECTOR)
    for _ in range(300):
        pieces = re.findall(r"\w+|\s+|.", "\n".join(generator.sample(texts, 2)))
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(pieces))
            pieces[at : at + generator.randint(0, 3)] = generator.sample(
                pieces, generator.randint(0, 2)
            )
        (tmp_path / "gate.cpp").write_text("".join(pieces))
        assert "should_include_kernel_dtype" in variants_header(
            prune(loaded, [str(tmp_path / "gate.cpp")]).table
        )
