import pytest

from support.partition_models import CONV_NET, write_model


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Messages then hold short paths, and can be compared whole."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def conv_model(tmp_path):
    return write_model(tmp_path / "model.circle", CONV_NET)
