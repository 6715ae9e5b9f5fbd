"""Runs `opsel partition edit`, and drives its page in Chromium as a user would."""

import subprocess
import sys
from contextlib import contextmanager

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
def editor_process(*args):
    """Yields the process and its URL."""
    command = [sys.executable, "-m", "opsel", "partition", "edit", "--no-browser", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield process, url
        finally:
            process.kill()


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
    """Waits until every edit is answered and drawn."""
    page.evaluate("""async () => {
        await (await import("./history.js")).inTurn(() => {});
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }""")


def centre_of(page, node_index):
    """A canvas has no elements to find, so the page's own layout says where to point."""
    return page.evaluate(_CENTRE_OF_NODE, node_index)
