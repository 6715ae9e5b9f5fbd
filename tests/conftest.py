import json
import zipfile

import pytest

from support import DATA, MODELS, SHARED, need_package, need_program
from support.partition_editor import chromium


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder that is also the working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    need_package("playwright")
    with chromium(need_program("chromium")) as running:
        yield running


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Every program with a known answer, as its path and its entry in expected.json."""
    unzipped = tmp_path_factory.mktemp("single-op")
    with zipfile.ZipFile(DATA / "single-op-programs.zip") as archive:
        archive.extractall(unzipped)
    return {
        folder / name: entry
        for folder in (MODELS, unzipped, SHARED / "public")
        if folder.exists()
        for name, entry in json.loads((folder / "expected.json").read_text()).items()
    }
