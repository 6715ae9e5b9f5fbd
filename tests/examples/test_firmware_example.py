"""The programs of examples/firmware and examples/start, on the wheel's runtime."""

import re
import shutil
import struct

import pytest

from support import REPO, need_package, need_program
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
    assert "there is no build type" in project.configure()
    project.build()
    # The runtime's log comes first.
    last_line = run(project.binary / "firmware").splitlines()[-1]
    printed = struct.unpack("<4f", bytes.fromhex(last_line))
    assert printed == pytest.approx(expected, rel=1e-4)


def test_the_readmes_program_prints_it_too(expected, here):
    shutil.copytree(REPO / "examples", here / "examples")
    readme = (REPO / "README.md").read_text(encoding="utf-8")
    for language, name in (("cmake", "CMakeLists.txt"), ("c", "main.c")):
        lines = re.search(rf"(?s)```{language}\n(.*?)```", readme)[1].splitlines()
        assert all(line in (here / "examples/start" / name).read_text() for line in lines)
    _install, *build = re.findall(r"(?s)```sh\n(.*?)```", readme)[1].splitlines()
    printed = map(float, run(need_program("bash"), "-ec", "\n".join(build)).split()[-4:])
    assert list(printed) == pytest.approx(expected, abs=1e-3)
