"""The docs' commands run as shown, and their links and limits are true."""

import re
import shlex
import shutil
import sys

import pytest

from opsel.files import limits
from support import REPO, need_package, need_program, opsel
from support.cmake import run

PAGES = sorted([*REPO.glob("*.md"), REPO / "examples/README.md", *REPO.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(REPO)))


@pytest.fixture
def checkout(here):
    shutil.copytree(REPO / "examples", here / "examples")
    return here


@pages_with("console")
def test_each_command_exits_and_prints_as_shown(page, checkout):
    for step in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        command, *shown = step.replace("\\\n", " ").splitlines()
        status = re.search(r"# exits (\d)$", command)
        program, *args = shlex.split(command, comments=True)
        assert program == "opsel"
        result = opsel(*args)
        assert result.status == (int(status[1]) if status else 0), (command, result.stderr)
        for line in shown:
            assert line.strip() == "..." or line in result.stdout + result.stderr, (command, line)


@pages_with("python")
def test_each_python_example_runs(page, checkout):
    run(sys.executable, "-c", "\n".join(blocks(page, "python")))


def test_the_example_builds_as_its_readme_says(checkout):
    need_package("executorch")
    script = "".join(blocks(REPO / "examples/README.md", "sh"))
    lines = run(need_program("bash"), "-ec", script).splitlines()
    assert "2 4 6 8" in lines and lines[-1] == "2 8 18 32"


def test_the_readmes_first_command_does_the_main_job(checkout):
    last_step = blocks(REPO / "README.md", "sh")[0].replace("\\\n", " ").split("&&")[-1]
    assert opsel(*shlex.split(last_step)[1:]).status == 0
    assert (checkout / "build/ops/selected_op_variants.h").exists()


def test_every_link_leads_somewhere():
    links = 0
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                anchors = [
                    re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in anchors, (page, anchor)
            links += 1
    assert links > 30


LIMIT_ROWS = {
    "TEXT_BYTES": "a text file",
    "C_ARRAY_BYTES": "a C file",
    "STREAM_BYTES": "stdin",
    "NESTING_DEPTH": "nesting in",
    "DOCUMENT_NODES": "values in one",
    "ARGUMENT_FILE_DEPTH": "`@` files",
    "SELECTORS": "selectors in one run",
    "NAME_LENGTH": "an operator's name",
    "KERNEL_SPECIALISATIONS": "kernels that one",
    "TENSOR_RANK": "a tensor's rank",
    "FLATBUFFER_TABLES": "FlatBuffers tables",
    "LOG_LINES": "lines in a log",
    "LOG_ERRORS": "errors in a log",
    "INCLUDED_FILES": "files that one source",
    "MODELS_IN_A_SOURCE": "models in one source",
    "PYTHON_BYTES": "a list in Python",
}


@pytest.mark.parametrize(
    "name", [name for name in vars(limits) if name.isupper() and name != "MIB"]
)
def test_every_limit_is_stated(name):
    page = (REPO / "docs/limits.md").read_text(encoding="utf-8")
    row = re.search(rf"(?m)^\| {LIMIT_ROWS[name]}[^|]*\| ([\d,]+)( MiB)?", page)
    assert int(row[1].replace(",", "")) * (limits.MIB if row[2] else 1) == getattr(limits, name)
