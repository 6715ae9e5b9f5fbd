"""The reader against known answers, and against ExecuTorch's own script."""

import shutil
import sys

import pytest
import yaml

import opsel as library
from support import MODELS, need_package, opsel, validate
from support.cmake import run
from support.programs import as_c_array, program, write_with_weights
from support.selections import ADD, ADD_HALF, ADD_MUL, dtypes_of, inspected, library_yaml, refusal

EXPORT = """
import sys, torch
from executorch.exir import EdgeCompileConfig, to_edge
from torch.export import Dim, export

def module(function):
    return type("M", (torch.nn.Module,), {"forward": lambda self, a, b: function(a, b)})()

f, i = torch.ones(3, 4), torch.zeros(3, 4, dtype=torch.int32)
rows = Dim("rows", min=2, max=9)
programs = {
    "lists": export(module(lambda a, b: torch.cat([b, a.half(), a]).split(2)[1]), (f, i)),
    "index": export(module(lambda a, b: a[:, b[0].long()] > 0.5), (f, i)),
    "dynamic": export(module(lambda a, b: (a * b).reshape(a.shape[0] * 2, 2).sum()), (f, f + 1),
                      dynamic_shapes=({0: rows}, {0: rows})),
    "methods": {"one": export(module(torch.sub), (i, i + 1)),
                "two": export(module(lambda a, b: a.softmax(0) - b), (f.double(), f))},
}
for name, exported in programs.items():
    with open(f"{sys.argv[1]}/{name}.pte", "wb") as file:
        edge = to_edge(exported, compile_config=EdgeCompileConfig(_check_ir_validity=False))
        file.write(edge.to_executorch().buffer)
"""


def test_every_program_gives_its_expected_operators_keys_and_backends(programs):
    assert len(programs) >= 506
    for path, expected in programs.items():
        selection = library.load(path).selection
        keys = {name: use.kernel_keys for name, use in selection.operators.items()}
        assert list(keys) == sorted(expected["operators"]), path
        assert keys == {name: sorted(set(some)) for name, some in expected["kernel_keys"].items()}
        assert list(selection.backends) == sorted(expected.get("backends", [])), path


def both_tools(folder, *flags):
    theirs, ours = folder / "theirs.yaml", folder / "ours.yaml"
    script = "executorch.codegen.tools.gen_oplist"
    run(sys.executable, "-m", script, f"--output_path={theirs}", *flags)
    assert opsel("generate", f"--output_path={ours}", *flags).status == 0
    return [
        (
            sorted(document["operators"]),
            {name: set(keys) for name, keys in document["et_kernel_metadata"].items()},
            document["include_all_operators"],
        )
        for document in (yaml.safe_load(path.read_text()) for path in (theirs, ours))
    ]


def test_fresh_exports_agree_with_gen_oplist(tmp_path):
    need_package("executorch")
    run(sys.executable, "-c", EXPORT, tmp_path)
    models = sorted(tmp_path.glob("*.pte"))
    assert len(models) == 4
    for model in models:
        theirs, ours = both_tools(tmp_path, f"--model_file_path={model}")
        assert ours == theirs and ours[0]
        assert dtypes_of(tmp_path / "theirs.yaml").keys() == dtypes_of(model).keys()


def test_gen_oplists_other_flags_mean_the_same(tmp_path):
    need_package("executorch")
    (tmp_path / "lib.yaml").write_text(library_yaml("relu.out"))
    theirs, ours = both_tools(
        tmp_path,
        "--root_ops=aten::mul.out,aten::sub.out",
        '--ops_dict={"aten::bmm.out": ["Float", "v1/3;0,1|3;0,1"], "aten::mm.out": []}',
        f"--ops_schema_yaml_path={tmp_path / 'lib.yaml'}",
    )
    assert ours == theirs and len(ours[0]) == 5
    theirs, ours = both_tools(tmp_path, "--include_all_operators")
    assert ours == theirs == ([], {}, True)


def test_output_path_may_be_a_folder_and_need_no_selector(here):
    assert opsel("generate", "--output_path", ".", "--root_ops=", "--model_file_path=").status == 0
    document = yaml.safe_load((here / "selected_operators.yaml").read_text())
    validate(document, "selected-operators")
    assert document["operators"] == document["et_kernel_metadata"] == {}


@pytest.mark.parametrize(
    "declaration",
    [
        "alignas(16) static const uint8_t model_pte[1224] = {",
        '#include <stdint.h>\n__attribute__((section("network_model_sec"), aligned(16)))'
        " char m[] = {",
        "const int n[] = {1000};\nuint8_t m[] /* bytes */ __attribute__((aligned(8))) =\n{ // {",
        "constexpr std::array<uint8_t, 1224> model{",
    ],
)
def test_a_model_in_a_c_array(declaration, here):
    (here / "model.h").write_text(as_c_array(ADD_MUL.read_bytes(), declaration))
    assert dtypes_of("model.h") == dtypes_of(ADD_MUL)


def test_every_array_of_a_file_counts(here):
    decimal = ",".join(map(str, ADD_HALF.read_bytes()))
    (here / "m.c").write_text(as_c_array(ADD.read_bytes()) + f"char two[] = {{{decimal}}};")
    assert dtypes_of("m.c") == {"aten::add.out": ["Float", "Half"]}


def test_content_decides_and_not_the_suffix(here):
    shutil.copy(ADD, "model.yaml")
    (here / "names.pte").write_text("aten::mul.out\n")
    assert dtypes_of("model.yaml", "names.pte") == {
        "aten::add.out": ["Float"],
        "aten::mul.out": None,
    }


def test_gigabytes_of_weights_change_nothing(here):
    model = MODELS / "keyword_spotting.pte"
    write_with_weights("big.pte", model.read_bytes(), 4 << 30)
    assert dtypes_of("big.pte") == dtypes_of(model)


def test_an_operator_that_is_listed_and_never_called_gets_any_dtype(here):
    (here / "m.pte").write_bytes(program(["aten::add.out", "aten::mul.out"], calls=1))
    assert dtypes_of("m.pte") == {"aten::add.out": ["Float"], "aten::mul.out": None}


def test_a_folder_gives_every_model_and_selection_under_it(here):
    (here / "all/deep").mkdir(parents=True)
    shutil.copy(ADD, "all/deep/no_suffix")
    shutil.copy(MODELS / "external_weights.ptd", "all")
    (here / "all/half.h").write_text(as_c_array(ADD_HALF.read_bytes()))
    (here / "all/notes.txt").write_text("aten::sub.out")
    (here / "all/._add.pte").write_bytes(b"\0\5\x16\7")
    (here / "all/deep/loop").symlink_to(here / "all")
    assert opsel("generate", "aten::mul.out", "-o", "all/old").status == 0
    assert dtypes_of("all") == {"aten::add.out": ["Float", "Half"], "aten::mul.out": None}
    assert inspected("all")["operators"]["aten::add.out"]["selected_by"] == [
        "all/deep/no_suffix",
        "all/half.h",
    ]


def test_a_folder_does_not_read_back_its_own_output(here):
    shutil.copy(ADD, here)
    opsel("generate", ".", "aten::mul.out", "-o", "out")
    opsel("generate", ".", "-o", "out")
    assert dtypes_of("out") == {"aten::add.out": ["Float"]}


def test_a_broken_model_in_a_folder_is_not_passed_over(here):
    shutil.copy(ADD, here)
    (here / "second.pte").touch()
    assert "second.pte: the file is empty" in refusal("inspect", ".")
