"""The package as a whole: its layers, what each command imports, and what gets installed."""

import ast
import graphlib
import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import jsonschema
import pytest

import opsel as library
from support import MODELS, REPO, need_package, need_program, opsel, opsel_process
from support.cmake import Project, run
from support.selections import ADD

SOURCE = REPO / "src/opsel"
LAYERS = [
    ("errors",),
    ("files",),
    ("binary", "cxx"),
    ("executorch",),
    ("pte", "logs"),
    ("selection",),
    ("pruning", "partition", "opsets"),
    ("emit", "builds"),
    ("cmake_bridge", "checking", "sizing", "explain"),
    ("cli",),
    ("__init__", "__main__"),
]
ROW = {name: row for row, names in enumerate(LAYERS) for name in names} | {"__version__": 0}
HEAVY = {"flatbuffers", "yaml", "jsonschema", "numpy", "torch", "http.server", "importlib.metadata"}


@cache
def modules():
    found = []
    for path in sorted(SOURCE.rglob("*.py")):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        layer = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        found.append((path, layer, list(ast.walk(tree))))
    return found


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_a_package_imports_only_from_the_rows_above_it():
    for path, layer, nodes in modules():
        for parts in imports(nodes):
            if parts[0] == "opsel" and parts[1] != layer:
                assert ROW[parts[1]] < ROW[layer], (path, parts)
            assert parts[0] != "click" or layer == "cli", path


def test_no_modules_import_each_other():
    names = {
        path: ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for path, _, _ in modules()
    }
    known = set(names.values())
    graph = {
        names[path]: known
        & {".".join(parts[:end]) for parts in imports(nodes) for end in (-1, None)}
        for path, _, nodes in modules()
    }
    assert graph["opsel.emit.building"]
    graphlib.TopologicalSorter(graph).prepare()


def test_no_two_classes_share_a_name():
    classes = Counter(
        node.name for _, _, nodes in modules() for node in nodes if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in classes.items() if count > 1] == []


def test_only_the_command_line_prints_or_exits_and_only_files_opens_files():
    for path, layer, nodes in modules():
        used = {ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
        assert layer == "cli" or not used & {"print", "sys.exit", "sys.stdout", "sys.stderr"}, path
        assert layer in ("files", "cli") or "open" not in used, path


@pytest.mark.parametrize(
    ("args", "heavy"),
    [
        (["--version"], []),
        (["cmake-dir"], []),
        (["generate", "aten::add", "-o", "out"], []),
        (["generate", ADD, "--kernels=portable", "-o", "out"], ["flatbuffers"]),
        (["inspect", ADD], ["flatbuffers"]),
        (["inspect", '{"add.out": []}'], []),
        (["inspect", '{"add.out": null}'], ["jsonschema"]),
        (["check", ADD], ["flatbuffers"]),
        (["why", "add", "Y"], []),
        (["diff", "Y", "N"], []),
        (["opsets"], []),
        (["coverage", ADD, "--opset=webnn"], ["flatbuffers"]),
    ],
)
def test_what_each_command_imports(args, heavy, here):
    script = "import sys; from opsel.cli import run; assert run() < 2; print(*sys.modules)"
    output = run(sys.executable, "-c", script, *args)
    loaded = set(output.splitlines()[-1].split())
    # jsonschema brings imports of its own.
    assert loaded & (HEAVY - {"importlib.metadata"} if "jsonschema" in heavy else HEAVY) == set(
        heavy
    )
    if args[0] not in ("opsets", "coverage"):
        assert not [name for name in loaded if "opset" in name or "partition" in name]


def test_numpy_still_works_in_flatbuffers_after_opsel_has_imported_it():
    need_package("numpy")
    script = (
        "import opsel, sys; opsel.load(sys.argv[1]); import flatbuffers, numpy;"
        "print(flatbuffers.Builder().CreateNumpyVector(numpy.arange(3, dtype='int32')))"
    )
    assert run(sys.executable, "-c", script, ADD) == "16\n"


def test_the_library_does_the_main_job(tmp_path):
    loaded = library.load(ADD, "aten::mul")
    assert loaded.selection.operators["aten::add.out"].dtypes == {library.DType.Float}
    assert len(library.write(library.generate(loaded), tmp_path)) == 7
    assert library.diff(loaded, library.load(tmp_path)).same
    assert library.inspect(loaded).libraries["aten::mul.out"] == "portable"
    with pytest.raises(library.OpselError, match=r"absent\.pte: no such file"):
        library.load("absent.pte")
    assert all(getattr(library, name).__name__ == name for name in library.__all__)


def test_every_command_has_help_with_examples():
    listing = opsel("--help").stdout.partition("Commands:")[2]
    commands = [line.split()[0] for line in listing.splitlines() if line[2:3].strip()]
    assert len(commands) == 12
    for command in commands:
        assert f"opsel {command}" in opsel(command, "--help").stdout.partition("Example")[2], (
            command
        )


def test_the_versions_agree():
    assert opsel_process("--version").stdout == f"opsel {library.__version__}\n"
    assert (
        f"VERSION {library.__version__})" in (REPO / "cmake/opsel-config-version.cmake").read_text()
    )


def test_every_schema_is_valid():
    paths = sorted((REPO / "schemas").glob("*.json"))
    assert len(paths) > 7
    for path in paths:
        jsonschema.Draft202012Validator.check_schema(json.loads(path.read_text(encoding="utf-8")))


def test_bash_completes_commands_and_options():
    script = (
        'eval "$(opsel completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
        '_opsel_completion opsel; echo "${COMPREPLY[@]}"'
    )
    for words, expected in ((["ge"], "generate"), (["check", "--ag"], "--against")):
        assert run(need_program("bash"), "-c", script, "-", "opsel", *words) == f"{expected}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(variables, coloured):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    ours, theirs = os.openpty()
    subprocess.run([sys.executable, "-m", "opsel", "check", ADD], stdout=theirs, env=environment)
    assert (b"\x1b[32mOK" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_the_wheel_built_from_the_sdist_runs_the_main_job_from_cmake(tmp_path):
    need_package("build")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, REPO)
    (wheel,), (sdist,) = tmp_path.glob("*.whl"), tmp_path.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as packed, tarfile.open(sdist) as source:
        assert any(name.endswith("/tests/conftest.py") for name in source.getnames())
        assert not [name for name in source.getnames() if "node_modules" in name]
        tops = (REPO / "cmake", REPO / "schemas")
        shipped = {path.name for top in tops for path in top.rglob("*") if path.is_file()}
        shipped |= {"py.typed", "index.html", "aten.json"}
        assert shipped <= {Path(name).name for name in packed.namelist()}
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    scripts = Path(sysconfig.get_path("scripts", vars={"base": tmp_path / "env"}))
    run(sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--no-deps", wheel)
    # The dependencies come from this environment, without its .pth files and so the checkout.
    site = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    model = MODELS / "keyword_spotting.pte"
    project = Project(
        tmp_path,
        f'opsel_select_ops(LIB_NAME ops SELECT "{model}" [=[{{"mm": []}}]=])\n'
        'message("${opsel_DIR}")',
    )
    output = project.configure(f"-DOPSEL_EXECUTABLE={scripts / 'opsel'}")
    assert "ops: 8 operator(s)" in output and str(site / "opsel/share/cmake") in output
