"""What the tests share: paths, ways to run opsel, and the rule for missing tools."""

import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest

from opsel.cli import run
from opsel.files.resources import resource_dir

REPO = Path(__file__).resolve().parents[2]
DATA = REPO / "tests/data"
MODELS = DATA / "models"
SHARED = REPO.parent / "shared/data"
QUICK = "OPSEL_QUICK_TESTS"
"""The environment variable that `tools/test --quick` sets."""

# The virtual environment need not be activated for its cmake, ninja and opsel to be found.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def json(self, schema=None):
        value = json.loads(self.stdout)
        if schema:
            validate(value, schema)
        return value


def opsel(*args):
    """Runs the command line in this process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        status = run([str(arg) for arg in args])
    return Result(status, stdout.getvalue(), stderr.getvalue())


def opsel_process(*args, **options):
    """Runs it in a process of its own, for what depends on real streams or on start-up."""
    command = [sys.executable, "-m", "opsel", *map(str, args)]
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def validate(value, schema):
    text = (Path(resource_dir("schemas")) / f"{schema}.schema.json").read_text(encoding="utf-8")
    jsonschema.validate(value, json.loads(text))


def _missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must install it")
    pytest.skip(f"{what} is not installed")


def _not_in_a_quick_run(name):
    if os.environ.get(QUICK):
        pytest.skip(f"needs {name}, which a quick run does without")


def need_program(name):
    _not_in_a_quick_run(name)
    return shutil.which(name) or _missing(name)


def need_package(name):
    """The package's folder, without importing it."""
    _not_in_a_quick_run(name)
    spec = importlib.util.find_spec(name) or _missing(name)
    # `executorch` is a namespace package, so Python counts tests/executorch as a part of it.
    folders = map(Path, spec.submodule_search_locations)
    return next((one for one in folders if one.parent != REPO / "tests"), None) or _missing(name)


def need_shared(relative):
    """Other people's files, which are not ours to ship."""
    if not (SHARED / relative).exists():
        pytest.skip(f"../shared/data/{relative} holds other people's files and is absent")
    return SHARED / relative
