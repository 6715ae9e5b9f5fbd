from contextlib import ExitStack

import pytest

from support.partition_editor import PART, PATIENCE, editor_process, editor_thread, load
from support.partition_models import CONV_NET, write_model


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Messages then hold short paths, and can be compared whole."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def conv_model(tmp_path):
    return write_model(tmp_path / "model.circle", CONV_NET)


@pytest.fixture
def open_editor(browser):
    """Open a page on `PART`. A script error, or a request that leaves the server, fails the test.

    With `command`, the server is a process of its own, in `page.server`.
    """
    faults = []

    def start(model, text=None, *, command=False, launcher=(), width=1400, height=860):
        if text is not None:
            PART.write_text(text)
        page = context.new_page()
        if command:
            page.server, url = stack.enter_context(editor_process(model, PART, launcher=launcher))
        else:
            url = stack.enter_context(editor_thread(model, PART)).url
        page.set_viewport_size({"width": width, "height": height})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith((url, "blob:")) or faults.append(sent))
        load(page, url)
        return page

    with ExitStack() as stack, browser.new_context() as context:
        context.set_default_timeout(40_000)
        context.add_init_script(PATIENCE)
        yield start
    assert faults == []
