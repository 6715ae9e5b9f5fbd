"""The programs of examples/firmware and examples/start, on the wheel's runtime."""

import struct

import pytest

from support import REPO, need_package, opsel
from support.cmake import Project, run

MODEL = REPO / "examples/models/keyword_spotting.pte"


@pytest.fixture(scope="module")
def expected():
    need_package("executorch")
    import torch
    from executorch.runtime import Runtime

    method = Runtime.get().load_program(MODEL).load_method("forward")
    return method.execute([torch.ones(1, 1, 16, 10)])[0].flatten().tolist()


def test_the_firmwares_runner_prints_what_executorch_computes(expected, tmp_path):
    project = Project(
        tmp_path,
        f"""
        find_package(executorch CONFIG REQUIRED PATHS "{need_package("executorch")}/share/cmake")
        opsel_add_models(models MODELS "model={MODEL}")
        add_executable(firmware "{REPO}/examples/firmware/main.c")
        target_link_libraries(firmware PRIVATE models)
        """,
        languages="C CXX",
    )
    project.configure()
    project.build()
    # The runtime's log comes first.
    last_line = run(project.binary / "firmware").splitlines()[-1]
    printed = struct.unpack("<4f", bytes.fromhex(last_line))
    assert printed == pytest.approx(expected, rel=1e-4)


def test_the_readmes_program_prints_it_too(expected, tmp_path):
    packages = (
        f"-Dopsel_DIR={opsel('cmake-dir').stdout.strip()}",
        f"-Dexecutorch_DIR={need_package('executorch')}/share/cmake",
    )
    log = run("cmake", "-G", "Ninja", "-S", REPO / "examples/start", "-B", tmp_path, *packages)
    assert "there is no build type" in log
    run("cmake", "--build", tmp_path, "--target", "app")
    printed = map(float, run(tmp_path / "app").split()[-4:])
    assert list(printed) == pytest.approx(expected, abs=1e-3)
