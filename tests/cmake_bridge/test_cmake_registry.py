"""A shrunken registry against what the compiled code registers."""

import shutil

import pytest

from support import need_program
from support.cmake import GENERATORS, flat, run
from support.mini_executorch import HOOK, project_with_executorch

# The registry's own declarations take a second to compile, and only their symbols matter here.
HEADER = """
namespace executorch::runtime {
struct Kernel { const char* name; const char* key; void (*run)(); };
template <typename T> struct Span { T* data; unsigned long size; };
int register_kernels(Span<const Kernel>);
}
inline int add(const char* name, const char* key = nullptr) {
  const executorch::runtime::Kernel kernel{name, key, [] {}};
  return executorch::runtime::register_kernels({&kernel, 1});
}
"""
ONE = 'static int kept = add("acme::gate.out");'
TWO = f'{ONE} static int other = add("acme::blur.out");'
LOOP = """static const char* volatile names[] = {"acme::gate.out", "acme::blur"};
static int kept = [] { for (auto name : names) add(name); return 0; }();"""
KEYS = f'{ONE} static int other = add("acme::gate.out", "v1/6;0,1|6;0,1");'
PRINTS = 'const char* text = "acme::gate.out"; // register_kernel(gate);'
GATE = "PROVIDED;acme::gate.out"
APP = """
opsel_add_ops(ops SELECT SHRINK_RUNTIME ${DECLARED})
add_executable(app slots.cpp own.cpp)
target_link_libraries(app ops)
"""


def write_own(project, code):
    project.write("kernels.h", HEADER + code)
    project.write("own.cpp", '#include "kernels.h"')


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_with_executorch(tmp_path_factory.mktemp("registry"), APP)


@pytest.mark.parametrize(
    ("code", "declared", "flags", "refused"),
    [
        (PRINTS, "", "-g", ""),
        (ONE, "", "", "1 kernel that opsel did not count (acme::gate.out)"),
        (ONE, GATE, "", ""),
        (TWO, GATE, "", "(acme::blur.out)"),
        (TWO, "EXTRA_SLOTS;1", "", "EXTRA_SLOTS 2"),
        (TWO, "EXTRA_SLOTS;2", "", ""),
        (LOOP, GATE, "", "(acme::blur)"),
        (KEYS, GATE, "", "1 kernel"),
        (TWO, GATE, "-O1 -flto", "(acme::blur.out)"),
    ],
    ids=["prints", "header", "declared", "one of two", "few", "enough", "loop", "keys", "lto"],
)
def test_a_link_stops_unless_each_kernel_has_a_slot(project, code, declared, flags, refused):
    write_own(project, code)
    project.configure(f"-DDECLARED={declared}", f"-DCMAKE_CXX_FLAGS={flags}")
    assert refused in flat(project.build("app", ok=not refused))
    assert (project.binary / "app").exists() == (not refused)


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_prebuilt_archive_is_judged_and_the_users_launcher_still_runs(generator, tmp_path):
    text = f"""{APP.replace(" own.cpp", "")}
        target_link_directories(app PRIVATE .)
        target_link_libraries(app -Wl,--whole-archive vendor -Wl,--no-whole-archive)"""
    project = project_with_executorch(tmp_path, text, generator=generator)
    write_own(project, ONE)
    run(need_program("g++"), "-std=c++17", "-c", "own.cpp", cwd=project.source)
    run(need_program("ar"), "rc", "libvendor.a", "own.o", cwd=project.source)
    launcher = project.write("launch", '#!/bin/sh\necho launched\nexec "$@"\n')
    launcher.chmod(0o755)
    project.configure(f"-DCMAKE_CXX_LINKER_LAUNCHER={shutil.move(launcher, tmp_path)}")
    output = flat(project.build("app", ok=False))
    assert "launched" in output and "libvendor.a registers 1 kernel" in output


@pytest.mark.parametrize("declared", ["", GATE])
def test_the_hook_does_not_install_an_archive_that_would_overflow_in_silence(declared, tmp_path):
    project = project_with_executorch(tmp_path, "add_library(own STATIC own.cpp)")
    write_own(project, ONE)
    options = (f"-DOPSEL_SELECT_OPTIONS={declared}", f"-DCMAKE_INSTALL_PREFIX={tmp_path}/prefix")
    project.configure(HOOK, "-DOPSEL_SELECT=N", *options)
    output = flat(project.build("install", ok=bool(declared)))
    assert ("libown.a registers 1 kernel" in output) == (not declared)
