"""Writes the treemap of `opsel size --html`: one page that loads nothing from elsewhere."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opsel.files.reading import peek_file
from opsel.files.resources import data_dir
from opsel.files.terminal import printable
from opsel.sizing.budgets import together
from opsel.sizing.report import UNCOUNTED, advice_text
from opsel.sizing.results import Compared, Group, ModelSize, ProgramSize, Size, Sized

_Node = dict[str, Any]
_Leaves = Mapping[tuple[str, ...], int]
"""Bytes by path, such as `("kernels", "aten::add.out", "add_out")`."""

_MEMORIES = {"flash": "flash", "ram": "RAM"}


def treemap_page(size: Size) -> str:
    """Return the page, with a flash and a RAM view of each binary, or else of the models."""
    files = size.compared or {n: (None, new) for n, new in (size.programs or size.models).items()}
    names = _short_names(files)
    views = list(_models_together(size, {names[name]: pair for name, pair in files.items()}))
    for name, (old, new) in files.items():
        before = _views_of(old)
        for title, leaves in _views_of(new).items():
            root = _tree(f"{names[name]}: {title}", before.get(title, {}), leaves)
            views.append({"root": root, "file": printable(name), **_notes(new)})
    baseline = printable(size.growths[0].baseline) if size.growths else None
    # With `<` escaped, no name can end the script element that holds the data.
    data = json.dumps({"baseline": baseline, "views": views}, separators=(",", ":"))
    page = _asset("treemap.html").replace("/* style */", _asset("treemap.css"))
    page = page.replace("/* script */", _asset("treemap.js"))
    return page.replace("/* data */", data.replace("<", "\\u003c"))


def _asset(name: str) -> str:
    return str(peek_file(os.path.join(data_dir("sizing"), name)), "utf-8")


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """Drop the folders from each path, unless two would then have one name."""
    names = {path: os.path.basename(path) for path in paths}
    counts = Counter(names.values())
    return {path: name if counts[name] == 1 else path for path, name in names.items()}


def _models_together(size: Size, files: Mapping[str, Compared]) -> Iterator[_Node]:
    def leaves(memory: str, side: int) -> _Leaves:
        return {(name,): getattr(pair[side], f"{memory}_bytes", 0) for name, pair in files.items()}

    for memory, label in _MEMORIES.items() if len(files) > 1 and not size.programs else ():
        root = _tree(f"{together(size)}: {label}", leaves(memory, 0), leaves(memory, 1))
        yield {"root": root, "file": "", **_notes(None)}


def _views_of(sized: Sized | None) -> dict[str, _Leaves]:
    if isinstance(sized, ProgramSize):
        return {label: _program_leaves(sized, memory) for memory, label in _MEMORIES.items()}
    return _model_views(sized) if sized else {}


def _program_leaves(program: ProgramSize, memory: str) -> _Leaves:
    leaves: Counter[tuple[str, ...]] = Counter()
    for part in program.parts:
        is_divided = part.group in (Group.KERNELS, Group.PRIMS, Group.DELEGATES)
        owner = [part.operator or "(shared)"] if is_divided else []
        leaves[(part.group.label, *owner, part.name)] += getattr(part, memory)
    return leaves


def _model_views(model: ModelSize) -> dict[str, _Leaves]:
    flash = {
        "weights": model.stored_weight_bytes,
        "weights in a .ptd file": model.external_weight_bytes,
        "delegates' blobs": model.delegate_bytes,
        "graph and padding": model.file_bytes - model.stored_weight_bytes - model.delegate_bytes,
    }
    views = {"flash": flash}
    for name, method in model.methods.items():
        views[f"RAM of {name}"] = method.needs(model.pointer_size)
    return {title: {(name,): size for name, size in view.items()} for title, view in views.items()}


def _notes(sized: Sized | None) -> _Node:
    if not isinstance(sized, ProgramSize):
        return {"advice": [], "caveats": [UNCOUNTED]}
    advice = [{"finding": advice_text(item), "fix": item.fix} for item in sized.advice]
    return {"advice": advice, "caveats": sized.caveats}


def _tree(name: str, old: _Leaves, new: _Leaves) -> _Node:
    """Return `{"name", "bytes", "old", "children"}`. A leaf has no children, and may be `moved`.

    A helper moves when a second operator starts to share it. It has then not grown.
    """
    growth: Counter[str] = Counter()
    for sign, leaves in ((-1, old), (1, new)):
        for path, size in leaves.items():
            growth[path[-1]] += sign * size

    def node(name: str, paths: list[tuple[str, ...]], depth: int) -> _Node:
        before, after = (sum(side.get(path, 0) for path in paths) for side in (old, new))
        made = {"name": printable(name), "bytes": after, **({"old": before} if before else {})}
        if paths and len(paths[0]) == depth:
            return {**made, "moved": True} if before != after and not growth[name] else made
        by_name = defaultdict(list)
        for path in paths:
            by_name[path[depth]].append(path)
        children = (node(name, own, depth + 1) for name, own in by_name.items())
        return {**made, "children": sorted(children, key=lambda child: -child["bytes"])}

    return node(name, [path for path in {**new, **old} if new.get(path) or old.get(path)], 0)
