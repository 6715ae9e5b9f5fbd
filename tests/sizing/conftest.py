import pytest

from support.firmware import Linker


@pytest.fixture(scope="session")
def linker(tmp_path_factory):
    return Linker(tmp_path_factory.mktemp("firmware"))
