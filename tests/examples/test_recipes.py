"""The recipes of `examples/ci` and `examples/plain-cmake`, run as their users would."""

import os
import re
import shutil
import subprocess
import time

import pytest
import yaml

from support import MODELS, REPO, need_program, opsel
from support.cmake import run
from support.markup import annotations, shown
from support.programs import program

CI = REPO / "examples/ci"
# The update, the status of `check`, and how its answer starts.
UPDATES = [("add.pte", 0, "OK"), ("add_half.pte", 1, "Not OK"), ("add_mul.pte", 1, "Not OK")]


@pytest.fixture
def repository(here):
    """A checkout whose release was built for `add.pte`."""
    (here / "models").mkdir()
    shutil.copy(MODELS / "add.pte", "models/net.pte")
    assert opsel("generate", "models", "-o", "release").status == 0
    return here


def step(script, **variables):
    """Run a script as both services do: in `bash -e`."""
    command = [need_program("bash"), "-ec", script]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize(("update", "status", "answer"), UPDATES)
def test_the_github_job(update, status, answer, repository):
    steps = yaml.safe_load((CI / "github-actions.yml").read_text())["jobs"]["models"]["steps"]
    gate, summary = (one["run"] for one in steps[-2:])
    variables = {"GITHUB_WORKSPACE": str(repository), "GITHUB_STEP_SUMMARY": "summary.md"}
    shutil.copytree("models", "base/models")
    shutil.copy(MODELS / update, "models/net.pte")

    done = step(gate, **variables)
    files = [at.get("file") for _, at, _ in annotations(done.stdout)]
    assert (done.returncode, files) == (status, [None, "models/net.pte"][: 1 + status])
    assert step(summary, **variables).returncode == 0
    blocks = shown((repository / "summary.md").read_text())
    titles = [text for text in blocks if text.startswith("opsel ")]
    assert titles[0].startswith(f"opsel check: {answer}:")
    assert titles[1] == f"opsel diff: {'1 change' if status else 'no difference'}"
    assert "Size" in blocks and ("+152" in blocks) == (update == "add_mul.pte")


@pytest.mark.parametrize(("update", "status", "answer"), UPDATES[:2])
def test_the_gitlab_job(update, status, answer, repository):
    job = yaml.safe_load((CI / "gitlab-ci.yml").read_text())["models"]
    shutil.copy(MODELS / update, "models/net.pte")
    assert step("\n".join(job["script"])).returncode == status
    [report] = job["artifacts"]["paths"]
    assert shown((repository / report).read_text())[0].startswith(f"opsel check: {answer}:")


def test_the_hook_stops_a_commit_under_pre_commit(repository, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(repository / ".git/pre-commit-home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    shutil.copy(CI / "pre-commit-config.yaml", ".pre-commit-config.yaml")
    run(*git, "init")
    run(need_program("pre-commit"), "install")
    run(*git, "add", ".")
    assert "Passed" in run(*git, "commit", "-m", "Release")
    shutil.copy(MODELS / "add_mul.pte", "models/net.pte")
    assert "missing aten::mul.out" in run(*git, "commit", "-am", "Update", ok=False)


@pytest.mark.parametrize(("generator", "tool"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_plain_cmake_never_builds_with_a_stale_selection(generator, tool, here):
    cmake, models = need_program("cmake"), here / "my models"
    need_program(tool)
    models.mkdir()
    shutil.copy(MODELS / "add.pte", models / "a.pte")
    source = REPO / "examples/plain-cmake"
    run(cmake, "-G", generator, "-S", source, "-B", "build", f"-DMODELS={models}")

    def built():
        run(cmake, "--build", "build")
        # File times are coarse, and the next change must be newer than this build.
        time.sleep(0.05)
        cache = (here / "build/CMakeCache.txt").read_text()
        return re.search("EXECUTORCH_SELECT_OPS_LIST:STRING=(.*)", cache)[1]

    assert built() == "aten::add.out"
    shutil.copy(MODELS / "add_mul.pte", models / "a.pte")
    assert built() == "aten::add.out,aten::mul.out"
    (models / "more.pte").write_bytes(program(["aten::sub.out"]))
    assert built() == "aten::add.out,aten::mul.out,aten::sub.out"
    (models / "more.pte").unlink()
    assert built() == "aten::add.out,aten::mul.out"

    shutil.copy(MODELS / "add_half.pte", models / "a.pte")
    os.utime(models / "a.pte", (1e9, 1e9))
    assert "build again" in run(cmake, "--build", "build", ok=False)
    assert built() == "aten::add.out"
