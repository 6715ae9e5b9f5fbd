"""Writes the treemap of `opsel size --html`: one page that loads nothing from elsewhere."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from opsel.files.reading import peek_file
from opsel.files.resources import data_dir
from opsel.files.terminal import printable
from opsel.sizing.report import advice_saving
from opsel.sizing.results import Group, ModelSize, Part, ProgramSize, Size

MOST_TILES = 300
"""The most names that one box shows. The rest become one tile."""

_Node = dict[str, Any]


def treemap_page(size: Size) -> str:
    """Return the page, with a flash and a RAM view of each program, or else of each model."""
    views = [view for name, program in size.programs.items() for view in _program(name, program)]
    if not views:
        views = [view for name, model in size.models.items() for view in _model(name, model)]
    # With `<` escaped, no name can end the script element that holds the data.
    data = json.dumps(views, separators=(",", ":")).replace("<", "\\u003c")
    page = _asset("treemap.html").replace("/* style */", _asset("treemap.css"))
    return page.replace("/* script */", _asset("treemap.js")).replace("/* data */", data)


def _asset(name: str) -> str:
    return str(peek_file(os.path.join(data_dir("sizing"), name)), "utf-8")


def _program(name: str, program: ProgramSize) -> Iterable[_Node]:
    advice = [
        {"saving": advice_saving(item), "finding": item.finding, "fix": item.fix}
        for item in program.advice
    ]
    for memory, label in (("flash", "flash"), ("ram", "RAM")):
        groups = [
            _group(group, [part for part in program.parts if part.group is group], memory)
            for group in Group
        ]
        root = _box(f"{name}: {label}", groups)
        yield {"root": root, "advice": advice, "caveats": program.caveats}


def _group(group: Group, parts: list[Part], memory: str) -> _Node:
    by_operator: dict[str, list[_Node]] = defaultdict(list)
    for part in parts:
        by_operator[part.operator].append(_tile(part.name, getattr(part, memory)))
    children = by_operator.pop("", [])
    if by_operator:
        children = [_box("(shared)", children)]
        children += [_box(operator, tiles) for operator, tiles in by_operator.items()]
    return {**_box(group.label, children), "group": group.value}


def _model(name: str, model: ModelSize) -> Iterable[_Node]:
    stored = model.stored_weight_bytes + model.delegate_bytes
    contents = [
        _tile("weights", model.stored_weight_bytes, Group.MODELS),
        _tile("delegates' blobs", model.delegate_bytes, Group.DELEGATES),
        _tile("graph and padding", model.file_bytes - stored, Group.RUNTIME),
    ]
    yield {"root": _box(f"{name}: file", contents), "advice": [], "caveats": []}
    for method_name, method in model.methods.items():
        needs = [
            _tile("planned buffers", method.planned_bytes, Group.MODELS),
            _tile("method pool", method.method_pool_bytes, Group.RUNTIME),
            _tile("temp pool for loading", method.load_temp[model.pointer_size], Group.OTHER),
            _tile("inputs and outputs that you give", method.caller_bytes, Group.APPLICATION),
        ]
        caveat = "Not counted: delegates' memory, the stack, and the scratch memory of kernels."
        yield {
            "root": _box(f"{name}: RAM of {method_name}", needs),
            "advice": [],
            "caveats": [caveat],
        }


def _tile(name: str, size: int, group: Group | None = None) -> _Node:
    tile = {"name": printable(name), "bytes": size}
    return {**tile, "group": group.value} if group else tile


def _box(name: str, children: list[_Node]) -> _Node:
    shown = sorted((child for child in children if child["bytes"] > 0), key=lambda c: -c["bytes"])
    total = sum(child["bytes"] for child in shown)
    if rest := shown[MOST_TILES:]:
        shown[MOST_TILES:] = [_tile(f"({len(rest):,} smaller)", sum(c["bytes"] for c in rest))]
    return {**_tile(name, total), "children": shown}
