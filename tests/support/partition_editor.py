"""Runs `opsel partition edit`, and drives its page in Chromium as a user would."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from opsel.partition.editor.server import EditorServer
from opsel.partition.editor.workspace import Workspace
from opsel.partition.loading import planner_for
from support.partition_models import part_text

PART = Path("model.part")
PRESS_MILLISECONDS = 120
"""A person holds a button this long. The server often answers before the release."""

# A busy machine must not make the page give up on its server. A test of that sets `impatient`.
PATIENCE = """{
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    AbortSignal.timeout = (time) => timeout(window.impatient ? time : 100 * time);
}"""

_QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_CENTRE_OF_NODE = """async (index) => {
    const { view: { layout, camera } } = await import("./graph-view.js");
    const { left, top } = document.getElementById("graph").getBoundingClientRect();
    const { x, y } = layout.nodes[index];
    return [left + camera.x + x * camera.scale, top + camera.y + y * camera.scale];
}"""


@contextmanager
def editor_process(*args, launcher=()):
    """Yield the process and its URL. `launcher` is a command that runs the rest of its line."""
    command = [
        *launcher,
        sys.executable,
        "-m",
        "opsel",
        "partition",
        "edit",
        "--no-browser",
        *map(str, args),
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield process, url
        finally:
            process.kill()


@contextmanager
def editor_thread(model, part):
    """Yield a server that runs in this process, which starts sooner than the command."""
    workspace = Workspace(str(model), str(part), planner_for(model, part))
    with EditorServer(workspace) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def chromium(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET_BROWSER)
        yield browser
        browser.close()


def load(page, url):
    page.goto(url)
    # The page's own module resolves once every panel has started.
    page.evaluate('import("./main.js").then(() => {})')
    settle(page)


def settle(page):
    """Wait until every edit is answered and drawn, or until one of them asks a question."""
    page.evaluate("""async () => {
        const { inTurn } = await import("./history.js");
        const question = document.getElementById("question");
        await new Promise((done) => {
            new MutationObserver(() => question.open && done())
                .observe(question, { attributes: true });
            if (question.open) done();
            else inTurn(done);
        });
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }""")


def centre_of(page, node_index):
    """A canvas has no elements to find, so the page's own layout says where to point."""
    return page.evaluate(_CENTRE_OF_NODE, node_index)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click(page, name):
    """Click a button. This does not wait for the result, since that may be a question."""
    button(page, name).click(delay=PRESS_MILLISECONDS)


def click_and_settle(page, *names):
    for name in names:
        click(page, name)
        settle(page)


def question(page, title):
    """Wait for the dialog with this title, and return it."""
    page.locator("#question[open]").get_by_role("heading", name=title, exact=True).wait_for()
    return page.locator("#question")


def answer(page, label):
    """Answer the question that is open, or about to open."""
    page.locator("#question[open]").get_by_role("button", name=label, exact=True).click()
    settle(page)


def listed(dialog):
    """Return the rows of a question's lists of nodes and lines."""
    return dialog.locator(".listing > div").all_inner_texts()


def edited(open_editor, model, **options):
    """Open a page on a file with no rules, and assign the RELU to `npu` without saving."""
    page = open_editor(model, part_text(), **options)
    page.click("#node-1")
    click_and_settle(page, "Assign to npu")
    return page


def search(page, text):
    press(page, "/")
    page.keyboard.type(text)
    press(page, "Enter")


def selected(page):
    """Return the names in the list's selected rows."""
    rows = page.locator("[role=option][aria-selected=true] .muted")
    return rows.evaluate_all("(labels) => labels.map((label) => label.title)")


def labels(page):
    """Return the backend in each of the list's rows."""
    settle(page)
    return page.locator("[role=option] .chip").all_text_contents()


def backends(page):
    settle(page)
    return page.locator("#backends .name").evaluate_all("(all) => all.map(({ value }) => value)")


def saved(page):
    """Save, and return what is then on disk."""
    click_and_settle(page, "Save")
    return PART.read_text()
