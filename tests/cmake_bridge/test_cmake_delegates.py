"""PRUNE_DELEGATES, built for real on a stand-in for XNNPACK with a table that the tool made of it.

No registry has XNNPACK's source. The stand-in has its targets and names, and reads real blobs.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from update_xnnpack import tables_text

from support import need_program, opsel
from support.cmake import flat, run
from support.delegates import XNNPACK, delegating, xnnpack_blob
from support.mini_executorch import HOOK, project_with_executorch

LINEAR, ADD, HALF_ADD = ("FullyConnected", "fp32"), ("Add", "fp32"), ("Add", "fp16")
OPERATOR_MISSING = 0x14
EVERY_KERNEL = {"f32_gemm", "f16_gemm", "f32_vadd", "f16_vadd", "f32_rmax", "binary_reference"}
LOADER = """
add_executable(load executorch/backends/xnnpack/load.cpp)
target_link_libraries(load PRIVATE xnnpack_backend)
"""
ADD_OPS = "opsel_add_ops(app_ops SELECT model.pte ${MORE} PRUNE_DELEGATES)\n"
OPSEL_WITH_TABLE = """\
#!{python}
import json
from opsel.__main__ import main
from opsel.pruning.delegates import xnnpack_table
xnnpack_table.shipped_json = lambda *_: json.loads({table!r})
main()
"""


def project_with_xnnpack(root, text, *nodes):
    """Return a project whose model.pte has these nodes, and the option that gives it its opsel."""
    need_program("/usr/bin/flatc")
    project = project_with_executorch(root, text + LOADER)
    tree = project.source / "executorch"
    shutil.copytree(XNNPACK / "stand-in", tree / "backends/xnnpack")
    with open(tree / "CMakeLists.txt", "a") as top:
        top.write("add_subdirectory(backends/xnnpack)\nadd_library(vulkan_backend INTERFACE)\n")
    (tree / "version.txt").write_text("1.5.1")
    script = OPSEL_WITH_TABLE.format(python=sys.executable, table=tables_text([str(tree)]))
    project.write("opsel", script).chmod(0o755)
    project.write("model.pte", delegating(xnnpack_blob(*nodes)))
    return project, f"-DOPSEL_EXECUTABLE={project.source / 'opsel'}"


def linked_kernels(project):
    project.build("load")
    return set(re.findall(r"T kernel_(\w+)", run(need_program("nm"), project.binary / "load")))


def load(project, *nodes, **environment):
    """Return the error code of loading these nodes, and what was printed."""
    blob = xnnpack_blob(*nodes, header=False)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(
        project.binary / "load", input=blob, env=os.environ | environment, **pipes
    )
    return done.returncode, done.stdout.decode()


def test_only_what_the_models_can_reach_is_linked(tmp_path):
    project, with_table = project_with_xnnpack(tmp_path, ADD_OPS, LINEAR, ADD)
    said = flat(project.configure(with_table))
    assert "Warning" not in said
    assert (
        "no selected model uses VulkanBackend" in said and "-DEXECUTORCH_BUILD_VULKAN=OFF" in said
    )
    assert "EXECUTORCH_BUILD_XNNPACK" not in said
    assert linked_kernels(project) == {"f32_gemm", "f32_vadd"}
    assert load(project, ADD, LINEAR) == (0, "f32_vadd\nf32_gemm\n")

    for node, lacking in ((("Softmax", "fp32"), "Softmax"), (HALF_ADD, "Add in fp16")):
        status, log = load(project, LINEAR, node)
        assert status == OPERATOR_MISSING and "f32_gemm" not in log
        explained = opsel("check", project.write("device.log", log))
        assert lacking in explained.stdout and "PRUNE_DELEGATES" in explained.stdout
    implied = xnnpack_blob(ADD, header=False, quantized_at_load=3)
    assert subprocess.run(project.binary / "load", input=implied).returncode == OPERATOR_MISSING

    # The loader does not link app_ops, so this is the record in the backend's own archive.
    new = project.write("new.pte", delegating(xnnpack_blob(LINEAR, HALF_ADD)))
    checked = opsel("check", new, "--against", project.binary / "load")
    assert checked.status == 1 and "Add in fp16" in checked.stdout

    # A new export is enough. Its fallback stays, for a processor without the microkernel.
    project.write("model.pte", new.read_bytes())
    assert linked_kernels(project) == {"f32_gemm", "f16_vadd", "binary_reference"}
    assert load(project, HALF_ADD) == (0, "f16_vadd\n")
    assert load(project, HALF_ADD, OLD_PROCESSOR="1") == (0, "binary_reference\n")

    # So is an edit of XNNPACK, after which the table may be wrong.
    source = "executorch/backends/xnnpack/third-party/XNNPACK/src/subgraph/nodes.c"
    project.write(source, (project.source / source).read_text() + "// Patched.\n")
    assert "XNNPACK stays whole" in flat(project.build("load"))
    assert linked_kernels(project) == EVERY_KERNEL
    assert load(project, ("Softmax", "fp32")) == (0, "f32_rmax\n")


def test_the_hook_prunes_the_archives(tmp_path):
    project, with_table = project_with_xnnpack(tmp_path, "", LINEAR)
    selecting = ("-DOPSEL_SELECT=model.pte", "-DOPSEL_SELECT_OPTIONS=PRUNE_DELEGATES")
    project.configure(with_table, HOOK, *selecting, "-DCMAKE_C_COMPILER=" + need_program("clang"))
    assert linked_kernels(project) == {"f32_gemm"}


def test_a_model_that_the_build_makes_is_pruned_for(tmp_path):
    text = """
add_custom_command(OUTPUT made.pte
                   COMMAND ${CMAKE_COMMAND} -E copy "${CMAKE_SOURCE_DIR}/model.pte" made.pte)
opsel_add_ops(app_ops SELECT made.pte PROVIDED XnnpackBackend PRUNE_DELEGATES)
"""
    project, with_table = project_with_xnnpack(tmp_path, text, ADD)
    project.configure(with_table)
    assert linked_kernels(project) == {"f32_vadd"}


@pytest.mark.parametrize("other", ["model.pte", "model.pte PRUNE_DELEGATES"])
def test_two_selections_cannot_share_a_pruned_xnnpack(tmp_path, other):
    text = f"opsel_add_ops(other_ops SELECT {other})\n{ADD_OPS}"
    project, with_table = project_with_xnnpack(tmp_path, text, ADD)
    assert "this build has one XNNPACK" in flat(project.configure(with_table, ok=False))


def test_a_tree_that_the_build_does_not_compile_proves_nothing(tmp_path):
    project, with_table = project_with_xnnpack(tmp_path, ADD_OPS, ADD)
    shutil.copytree(project.source / "executorch", project.source / "copy")
    said = flat(project.configure(with_table, "-DMORE=EXECUTORCH_ROOT;copy"))
    assert "XNNPACK stays whole, since xnnpack_backend is built from" in said
    assert "opsel_xnnpack" not in project.read("build.ninja")
