"""Saving loses nothing, whatever happens to the server, the disk or the file."""

import os
import signal
from pathlib import Path

import pytest

from support import need_program
from support.partition_editor import (
    PART,
    click,
    click_and_settle,
    edited,
    press,
    question,
    saved,
    settle,
)
from support.partition_models import part_text

MINE = part_text("RELU=npu")
THEIRS = part_text("SPLIT=npu")

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals and POSIX permissions")


def downloaded(page):
    with page.expect_download() as download:
        click(page, "Download a copy")
    return Path(download.value.path()).read_text()


def suspend(page):
    page.server.send_signal(signal.SIGSTOP)
    os.waitpid(page.server.pid, os.WUNTRACED)
    page.evaluate("window.impatient = true")


def resume(page):
    page.evaluate("window.impatient = false")
    page.server.send_signal(signal.SIGCONT)


def record_states(page):
    """Keep each text of the status tag, and of the RELU's row, since they pass by themselves."""
    page.evaluate("""() => {
        window.states = [];
        const text = (selector) => document.querySelector(selector).textContent;
        new MutationObserver(() => states.push([text("#save-state"), text("#node-1 .chip")]))
            .observe(document.body, { childList: true, subtree: true });
    }""")


@posix_only
def test_a_suspended_server_times_out_and_nothing_runs_late(open_editor, conv_model):
    page = edited(open_editor, conv_model, command=True)
    record_states(page)
    suspend(page)
    # One script makes all four clicks, so that the time-out cannot come between them.
    page.evaluate("""() => {
        dispatchEvent(new Event("focus"));
        const click = (id) => document.getElementById(id).click();
        const pause = () => new Promise((done) => setTimeout(done));
        return (async () => {
            for (const id of ["save", "save", "undo", "redo"]) await pause().then(() => click(id));
        })();
    }""")
    assert "does not answer" in question(page, "The file was not saved").inner_text()
    assert ["Saving…", "cpu"] in page.evaluate("states")
    assert downloaded(page) == MINE
    settle(page)
    assert page.inner_text("#save-state") == "Unsaved changes"

    resume(page)
    click_and_settle(page, "Assign to cpu")
    assert PART.read_text() == part_text()
    assert saved(page) == part_text("RELU=cpu")


@posix_only
def test_an_edit_that_times_out_takes_the_waiting_ones_with_it(open_editor, conv_model):
    page = edited(open_editor, conv_model, command=True)
    record_states(page)
    suspend(page)
    page.evaluate("""() => {
        document.querySelector('[aria-label="Assign to cpu"]').click();
        document.getElementById("undo").click();
    }""")
    page.locator("#toast", has_text="does not answer").wait_for()
    assert ["Waiting for opsel…", "npu"] in page.evaluate("states")
    assert downloaded(page) == MINE
    resume(page)
    assert saved(page) == MINE


@pytest.mark.parametrize("answer", ["Overwrite it", "Load that version"])
def test_a_conflict_shows_the_difference_and_notices_another(open_editor, conv_model, answer):
    page = edited(open_editor, conv_model)
    PART.write_text(THEIRS)
    click(page, "Save")
    changed = question(page, "The file changed on disk").locator(".listing :is(.added, .removed)")
    assert changed.all_inner_texts() == ["-SPLIT=npu", "+RELU=npu"]

    PART.write_text(THEIRS + "CONV_2D=npu\n")
    click(page, answer)
    question(page, "The file changed on disk again")
    assert changed.all_inner_texts() == ["-SPLIT=npu", "-CONV_2D=npu", "+RELU=npu"]
    assert PART.read_text() == THEIRS + "CONV_2D=npu\n"
    click_and_settle(page, answer)
    assert page.inner_text("#save-state") == "Saved"
    assert PART.read_text() == (MINE if answer == "Overwrite it" else THEIRS + "CONV_2D=npu\n")


def test_a_file_that_is_gone_or_invalid_is_not_offered(open_editor, conv_model):
    page = edited(open_editor, conv_model)
    PART.write_text("# notes\n")
    click(page, "Save")
    dialog = question(page, "The file changed on disk")
    assert "cannot be loaded: the file has no [partition] section" in dialog.inner_text()
    assert dialog.get_by_role("button").all_inner_texts() == ["Cancel", "Overwrite it"]
    press(page, "Escape")

    PART.unlink()
    page.evaluate("dispatchEvent(new Event('focus'))")
    page.locator("#disk-banner", has_text="removed").wait_for()
    assert page.is_hidden("#reload")
    click(page, "Save")
    dialog = question(page, "The file was removed")
    assert dialog.get_by_role("button").all_inner_texts() == ["Cancel", "Save it again"]
    click_and_settle(page, "Save it again")
    assert PART.read_text() == MINE


def assert_refused_and_nothing_lost(page, cause):
    click(page, "Save")
    assert cause in question(page, "The file was not saved").inner_text()
    assert downloaded(page) == MINE
    settle(page)
    assert page.inner_text("#save-state") == "Unsaved changes"
    assert PART.read_text() == part_text()
    assert sorted(os.listdir()) == ["model.circle", "model.part"]


@posix_only
def test_a_read_only_folder(open_editor, conv_model, tmp_path, request):
    # Root may write anywhere, so its server runs without that right.
    without_right = ["--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    launcher = [need_program("setpriv"), *without_right] if os.geteuid() == 0 else []
    page = edited(open_editor, conv_model, command=True, launcher=launcher)
    request.addfinalizer(lambda: tmp_path.chmod(0o700))
    tmp_path.chmod(0o500)
    assert_refused_and_nothing_lost(page, "Permission denied")
    tmp_path.chmod(0o700)
    assert saved(page) == MINE


def test_a_disk_that_fills_up_in_the_middle_of_the_file(open_editor, conv_model):
    """A limit on file size fails the write as a full disk does, and needs no mount."""
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit a process that is already running")
    page = edited(open_editor, conv_model, command=True)
    usual = resource.prlimit(page.server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(page.server.pid, resource.RLIMIT_FSIZE, (len(MINE) // 2, usual[1]))
    assert_refused_and_nothing_lost(page, "the disk has room")
    resource.prlimit(page.server.pid, resource.RLIMIT_FSIZE, usual)
    assert saved(page) == MINE
