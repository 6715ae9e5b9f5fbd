"""Times the partition editor in headless Chromium, and `partition show` on ever larger models.

Run it as `python benchmarks/partition_speed.py`, with the `test` and `peers` extras installed.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from opsel.partition.loading import read_graph
from support import MODELS
from support.partition_editor import chromium, editor_process, load, settle
from support.partition_models import Net, Op, part_text, write_model

LLAMA = MODELS / "llama_32_layers.pte"
RUNS = 5
PRESSES = 20
COPIES = (1, 2, 5, 10)

# From the key's event, through the server, to just after the frame that shows the result.
START_STOPWATCH = """async () => {
    const { on } = await import("./state.js");
    let pressed;
    window.delays = [];
    addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
    on("revision", () => requestAnimationFrame(() => {
        setTimeout(() => delays.push(performance.now() - pressed));
    }));
}"""


def report(what, values, unit):
    print(f"{what}: median {statistics.median(values):.0f} {unit}, worst {max(values):.0f} {unit}")


def time_loading(browser, folder):
    from_command, from_page = [], []
    for _ in range(RUNS):
        with browser.new_page(viewport={"width": 1440, "height": 860}) as page:
            started = time.perf_counter()
            with editor_process(LLAMA, folder / "new.part") as (_, url):
                opened = time.perf_counter()
                load(page, url)
                from_page.append(1000 * (time.perf_counter() - opened))
                from_command.append(1000 * (time.perf_counter() - started))
    report("opening the URL to the drawn graph", from_page, "ms")
    report("starting the command to the drawn graph", from_command, "ms")


def time_assigning(browser, folder, what, comply, words):
    part = folder / f"{comply}.part"
    part.write_text(part_text(comply=comply, backends="portable,optimized"))
    page = browser.new_page(viewport={"width": 1440, "height": 860})
    with page, editor_process(LLAMA, part) as (_, url):
        load(page, url)
        page.click("#tab-partitions")
        page.fill("#filter", words)
        page.click("#select-listed")
        settle(page)
        page.evaluate(START_STOPWATCH)
        for press in range(PRESSES):
            page.keyboard.press("21"[press % 2])
            # Polling at once would compete with the work that is being timed.
            time.sleep(0.25)
            settle(page)
        what = f"assigning {what} ({page.inner_text('#selection-count')})"
        report(what, page.evaluate("delays"), "ms")


def stacked_llama(path, copies):
    """Write the llama's graph as a .circle model, with each copy reading the one before."""
    subgraph = read_graph(LLAMA).subgraphs[0]
    ops, carried = [], "x"
    for copy in range(copies):
        names = [f"{copy}/{tensor.name}" for tensor in subgraph.tensors]
        names[subgraph.inputs[0]] = carried
        for node in subgraph.nodes:
            opcode = "BATCH_MATMUL" if "mm.out" in node.opcode else "ADD"
            inputs, outputs = ([names[at] for at in side] for side in (node.inputs, node.outputs))
            ops.append(Op(opcode, inputs, outputs))
        carried = names[subgraph.outputs[0]]
    write_model(path, Net(["x"], ops, [carried]))
    return len(ops)


def time_show(folder):
    model, part = folder / "stack.circle", folder / "stack.part"
    part.write_text(part_text("BATCH_MATMUL=npu"))
    command = [sys.executable, "-m", "opsel", "partition", "show", model, part]
    for copies in COPIES:
        nodes = stacked_llama(model, copies)
        times = []
        for _ in range(RUNS):
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times.append(1000 * (time.perf_counter() - started))
        report(f"partition show on {nodes:,} nodes", times, "ms")


def main():
    program = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with chromium(program) as browser:
            time_loading(browser, folder)
            time_assigning(browser, folder, "by opcode", "opcode", "mm.out")
            time_assigning(browser, folder, "by name", "opname", "mm.out")
            time_assigning(browser, folder, "everything by name", "opname", "")
        time_show(folder)


if __name__ == "__main__":
    main()
