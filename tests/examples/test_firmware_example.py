"""The runner of examples/firmware, on the wheel's runtime, with arrays of the header's sizes."""

import struct

import pytest

from support import REPO, need_package
from support.cmake import Project, run

MODEL = REPO / "examples/models/keyword_spotting.pte"


def test_the_firmwares_runner_prints_what_executorch_computes(tmp_path):
    project = Project(
        tmp_path,
        f"""
        find_package(executorch CONFIG REQUIRED PATHS "{need_package("executorch")}/share/cmake")
        opsel_select_ops(LIB_NAME ops SELECT "{MODEL}")
        add_executable(firmware "{REPO}/examples/firmware/main.cpp")
        target_include_directories(firmware PRIVATE "${{OPSEL_OUTPUT_DIR}}")
        target_compile_definitions(firmware PRIVATE MODEL_FILE="{MODEL}")
        target_link_libraries(firmware PRIVATE executorch::runtime executorch::kernels_optimized)
        """,
        languages="CXX",
    )
    project.configure()
    project.build()
    # The runtime's log comes first.
    last_line = run(project.binary / "firmware").splitlines()[-1]
    printed = struct.unpack("<4f", bytes.fromhex(last_line))

    import torch
    from executorch.runtime import Runtime

    method = Runtime.get().load_program(MODEL).load_method("forward")
    expected = method.execute([torch.ones(1, 1, 16, 10)])[0].flatten().tolist()
    assert printed == pytest.approx(expected, rel=1e-4)
