"""A decision that two callers need gives both the same answer."""

import sys
from typing import Annotated

import pytest

from opsel.cli import cli
from opsel.emit.options import BUILD_OPTIONS, LOAD_OPTIONS
from opsel.selection.options import Option, Shape, declared_options
from support import MODELS, need_package, opsel
from support.cmake import Project, run

WRONG_VALUE = {
    "kernels": "unknown kernel library",
    "executorch_root": "not an ExecuTorch tree",
    "dtypes": "unknown dtype",
    "executorch_version": "no tables for",
    "partition": "no such file",
    "kernel_sources": "no such file",
    "linked_whole": "unknown kernel library",
}


def flat(text):
    return " ".join(text.split())


def test_an_options_default_gives_its_shape():
    def function(
        *,
        names: Annotated[list, Option("Names.")] = (),
        flag: Annotated[bool, Option("A flag.")] = False,
        count: Annotated[int, Option("A count.")] = 0,
        path: Annotated[str, Option("A path.")] = "",
        no_option: str = "",
    ): ...

    shapes = [option.shape for option in declared_options(function).values()]
    assert shapes == [Shape.LIST, Shape.FLAG, Shape.COUNT, Shape.VALUE]


@pytest.mark.parametrize("name", WRONG_VALUE)
def test_the_flag_and_the_keyword_refuse_the_same_value(name, here):
    flag = "--" + name.replace("_", "-")
    assert WRONG_VALUE[name] in opsel("generate", "add", flag, "nope", "-o", "out").stderr
    project = Project(here, f"opsel_select_ops(LIB_NAME ops SELECT add {name.upper()} nope)")
    assert WRONG_VALUE[name] in flat(project.configure(ok=False))


def test_every_option_has_a_flag_and_a_cmake_keyword(tmp_path):
    options = LOAD_OPTIONS | BUILD_OPTIONS
    assert options.keys() <= {
        parameter.name for parameter in cli.get_command(None, "generate").params
    }
    # A word that is no keyword is unexpected straight after LIB_NAME's value.
    calls = (f"opsel_select_ops(LIB_NAME {name} {name.upper()} SELECT add)" for name in options)
    assert Project(tmp_path, "\n".join(calls)).configure().count("operator(s)") == len(options)


@pytest.mark.parametrize(
    ("flag", "keyword"),
    [("--model_file_path", "OPS_FROM_MODEL"), ("--ops_schema_yaml_path", "OPS_SCHEMA_YAML")],
)
def test_an_option_that_names_a_file_never_takes_an_operators_name(flag, keyword, here):
    assert "relu: no such file" in opsel("generate", flag, "relu", "-o", "out").stderr
    project = Project(here, f"opsel_select_ops(LIB_NAME ops {keyword} relu)")
    assert "relu: no such file" in flat(project.configure(ok=False))


def test_the_library_never_stands_in_for_numpy():
    need_package("numpy")
    # The hook looks at the moment when another thread's import would be served the stand-in.
    script = """
import sys
seen = set()
sys.addaudithook(lambda event, _: event == "import" and seen.add(type(sys.modules.get("numpy"))))
import opsel
opsel.load(sys.argv[1])
print(*sorted(kind.__name__ for kind in seen))
"""
    assert run(sys.executable, "-c", script, MODELS / "add.pte") == "NoneType module\n"
