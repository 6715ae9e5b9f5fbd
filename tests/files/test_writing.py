"""Output files are whole, and change only when they must, whatever happens to the run."""

import os
import signal
import subprocess
import sys

import pytest

from support import MODELS, opsel, opsel_process
from support.selections import ADD, ADD_HALF, ADD_MUL, compiled_files, refusal

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")
OPSEL = [sys.executable, "-m", "opsel"]


def state(folder):
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_only_what_changed_is_replaced(here):
    assert opsel("generate", ADD, "-o", "out").stderr == "opsel: 1 operator; out: 7 files written\n"
    before = state(here / "out")
    assert opsel("generate", ADD, "-o", "out").stderr == "opsel: 1 operator; out: up to date\n"
    assert state(here / "out") == before
    opsel("generate", ADD_HALF, "-o", "out")
    assert {name for name, now in state(here / "out").items() if now == before[name]} == {
        "selected_prim_ops.h",
        "executorch/runtime/kernel/selected_max_kernel_num.h",
    }


def test_bytes_do_not_depend_on_the_hash_seed_or_the_folder(here):
    for seed in "12":
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        opsel_process("generate", MODELS, "--dtypes=Half", "where", "-o", seed, env=environment)
    first, second = ({k: v[0] for k, v in state(here / name).items()} for name in "12")
    assert first == second and len(first) == 7
    assert all(str(MODELS) not in text for text in compiled_files(MODELS).values())


def test_the_share_of_a_library_no_longer_used_is_removed(here):
    opsel("generate", ADD, "--kernels=optimized,portable", "-o", "out")
    (here / "out/mine").mkdir()
    (here / "out/mine/selected_operators.yaml").write_text("operators: {}")
    opsel("generate", ADD, "--kernels=portable", "-o", "out")
    assert {path.parent.name for path in here.glob("out/*/*.yaml")} == {"mine", "portable"}


def test_a_file_that_cannot_be_written_leaves_the_others_untouched(here):
    opsel("generate", ADD, "-o", "out")
    (here / "out/portable").write_text("in the way")
    before = state(here / "out")
    assert "cannot write" in refusal("generate", ADD_MUL, "--kernels=portable", "-o", "out")
    assert state(here / "out") == before
    assert "not a folder" in refusal("generate", ADD, "-o", "out/portable")


@posix_only
def test_a_full_disk_leaves_the_old_files(here):
    import resource

    opsel("generate", ADD, "-o", "out")
    before = state(here / "out")
    result = opsel_process(
        "generate", MODELS / "bert.pte", "-o", "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )  # fmt: skip
    assert result.status == 2 and "the disk has room" in result.stderr
    assert state(here / "out") == before


@posix_only
def test_a_read_only_folder_is_named(here):
    (here / "out").mkdir(mode=0o555)
    here.chmod(0o755)
    # root may write anywhere, so the run gives that up once its modules are loaded.
    script = (
        "import os, sys; from opsel.cli import run; run(['generate', 'N', '-qo', 'warm']);"
        "os.geteuid() or os.seteuid(65534); sys.exit(run(['generate', 'N', '-o', 'out']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2 and "Permission denied" in done.stderr
    assert not os.listdir("out")


@posix_only
@pytest.mark.parametrize("moves_before_kill", [0, 2])
def test_a_kill_in_mid_write_leaves_whole_files_and_the_next_run_mends_them(
    moves_before_kill, here
):
    opsel("generate", ADD, "-o", "out")
    script = (
        "import itertools, os, sys; from opsel.cli import run; count = itertools.count();"
        "sys.addaudithook(lambda event, _: event == 'os.rename' and "
        f"next(count) == {moves_before_kill} and os.kill(os.getpid(), 9)); run(sys.argv[1:])"
    )
    killed = subprocess.run([sys.executable, "-B", "-c", script, "generate", ADD_MUL, "-o", "out"])
    assert killed.returncode == -signal.SIGKILL
    old, new = compiled_files(ADD), compiled_files(ADD_MUL)
    left = {
        name: (here / "out" / name).read_text() for name in old if (here / "out" / name).exists()
    }
    assert left and (left.items() <= old.items() or left.items() <= new.items())
    opsel("generate", ADD_MUL, "-o", "out")
    assert all((here / "out" / name).read_text() == new[name] for name in new)


def test_runs_into_one_folder_leave_one_runs_files(here):
    models = [ADD, ADD_MUL, MODELS / "dynamic_shapes.pte"] * 2
    runs = [subprocess.Popen([*OPSEL, "generate", "-q", model, "-o", "out"]) for model in models]
    assert [one.wait() for one in runs] == [0] * 6
    found = {name: content.decode() for name, (content, _) in state(here / "out").items()}
    del found["selected_operators.cmake"], found["opsel_memory.h"]
    assert found in [compiled_files(model) for model in models]


@posix_only
def test_a_closed_pipe_is_silent_and_a_full_stdout_is_named():
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([*OPSEL, "inspect", ADD], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, b"")
    with open("/dev/full", "w") as full:
        done = subprocess.run([*OPSEL, "inspect", ADD], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"opsel: error: No space left on device\n")


@posix_only
def test_ctrl_c_ends_with_one_line(here):
    os.mkfifo("slow")
    process = subprocess.Popen(
        [*OPSEL, "generate", "slow", "-o", "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("slow", "wb"):
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"opsel: interrupted\n", 130)
    assert not (here / "out").exists()
