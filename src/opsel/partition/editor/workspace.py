"""Answers the page's requests about one model and one `.part` file.

The page holds the document and its history, and sends the document with each request. So two tabs
do not disturb each other, and stopping the server loses no work.
"""

import base64
import hashlib
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from opsel.errors import OpselError
from opsel.files.reading import no_such_file, read_file
from opsel.files.text import check_size
from opsel.files.writing import replace_files
from opsel.partition.editing import Edit, new_file
from opsel.partition.editor.difference import difference
from opsel.partition.editor.moves import node_moves
from opsel.partition.editor.payloads import Json, graph_payload, plan_payload
from opsel.partition.graph import Graph, Node
from opsel.partition.plan import Plan, Planner
from opsel.partition.problems import NodePlace
from opsel.partition.rules import Mode
from opsel.partition.targets import key_of

_Field = TypeVar("_Field")


class ChangedOnDiskError(OpselError):
    """Saving would overwrite what someone else wrote."""


class _PlannedDocument(NamedTuple):
    plan: Plan
    encoding: str
    revision: Json
    """The document and its plan, as the page gets them."""


class Workspace:
    """Each public method answers the route of the same name."""

    def __init__(self, model_path: str, part_path: str, planner: Planner) -> None:
        """Raise `OpselError` if the file is there and invalid, or could never be saved."""
        self._model_path = model_path
        self._part_path = part_path
        self.real_path = os.path.realpath(part_path)
        self._planner = planner
        self._saving = threading.Lock()
        # Most requests start from the document that was planned last.
        self._planned = lru_cache(maxsize=1)(self._plan)
        if not os.path.isdir(os.path.dirname(part_path) or "."):
            raise no_such_file(part_path, part_path)
        self.open()

    def model(self) -> Json:
        """Return the graph, and the names of the two files."""
        return {
            **graph_payload(self._planner.graph),
            "functionalNames": self._planner.functional_names(),
            "name": os.path.basename(self._model_path),
            "partName": os.path.basename(self._part_path),
            "partPath": self._part_path,
            "realPath": self.real_path,
        }

    def open(self) -> Json:
        """Return the file on disk, or a new one if that is missing or empty."""
        on_disk = self._on_disk()
        data = on_disk if on_disk and on_disk.strip() else new_file(self._planner.graph.format)
        return {
            "revision": self._planned(data).revision,
            "stamp": _stamp(on_disk),
            "isNew": data != on_disk,
        }

    def stamp(self) -> Json:
        """Return a hash of the file on disk, or null if there is none."""
        return {"stamp": _stamp(self._on_disk())}

    def edit(self, request: Json) -> Json:
        """Apply one action to the request's document. Nothing is stored or written.

        Every edit passes through here. The page asks before it adopts the `revision` if there are
        `moves` of nodes that are not `selected`, `sideEffects` on other lines, or a `recoding`.
        """
        data = _document(request)
        before = self._planned(data)
        selected = _selected(request, self._planner.graph)
        edit = Edit(data, self._planner)
        after = self._planned(_edited(edit, request, list(selected.values()), before.plan))
        is_rename = request["action"] == "renameBackend"
        renamed = {request["backend"]: request["name"]} if is_rename else {}
        moves = node_moves(before.plan, after.plan, selected, renamed)
        return {
            "revision": after.revision,
            "moves": [move._asdict() for move in moves],
            "sideEffects": [effect._asdict() for effect in edit.side_effects],
            "recoding": before.encoding != after.encoding,
        }

    def review(self, request: Json) -> Json:
        """Tell what would change if the request's `draft` replaced its document."""
        data, draft = _document(request), _document(request, "draft")
        before, after = self._planned(data), self._planned(draft)
        return {
            "revision": after.revision,
            "moves": [move._asdict() for move in node_moves(before.plan, after.plan, (), {})],
            "difference": difference(data, draft),
        }

    def compare(self, request: Json) -> Json:
        """Tell how the request's document differs from the file on disk, and if that can load."""
        on_disk = self._on_disk()
        return {
            "stamp": _stamp(on_disk),
            "difference": difference(on_disk or b"", _document(request)),
            "unloadable": self._why_unloadable(on_disk),
        }

    def save(self, request: Json) -> Json:
        """Write the document, unless the file on disk no longer has the request's `stamp`."""
        data = _document(request)
        # Planning refuses an invalid document.
        self._planned(data)
        with self._saving:
            on_disk = self._on_disk()
            if request.get("stamp") != _stamp(on_disk) and on_disk != data:
                raise ChangedOnDiskError("the file changed on disk", where=self._part_path)
            replace_files({self._part_path: data})
        return {"stamp": _stamp(data)}

    def _plan(self, data: bytes) -> _PlannedDocument:
        part = self._planner.read(data)
        plan = self._planner.plan(part)
        revision = {
            **plan_payload(plan),
            "document": base64.b64encode(data).decode(),
            "text": part.text,
            "needsRepair": part.needs_repair,
        }
        return _PlannedDocument(plan, part.encoding, revision)

    def _why_unloadable(self, data: bytes | None) -> str | None:
        if data is None or not data.strip():
            return "the file is gone" if data is None else "the file is empty"
        try:
            self._planned(data)
        except OpselError as error:
            return error.message
        return None

    def _on_disk(self) -> bytes | None:
        if not os.path.exists(self._part_path):
            return None
        if not os.path.isfile(self._part_path):
            raise OpselError(
                "this is not a regular file", where=self._part_path, hint="Name a .part file."
            )
        data = read_file(self._part_path)
        check_size(len(data), self._part_path)
        return bytes(data)


def _edited(edit: Edit, request: Json, selected: list[Node], plan: Plan) -> bytes:
    """Carry out the request's action, and return the new document."""

    def text(name: str) -> str:
        return _field(request, name, str)

    def optional(name: str) -> str | None:
        return None if request.get(name) is None else text(name)

    def line() -> int:
        return _field(request, "line", int)

    keys = [key_of(node, plan.rules.mode) for node in selected]
    actions: dict[str, Callable[[], bytes]] = {
        "assign": lambda: edit.assign(keys, optional("backend")),
        "switchToNames": lambda: edit.switch_to_names(
            {node.name: optional("backend") for node in selected}
        ),
        "useLibrary": lambda: edit.use_library(text("operator"), text("backend")),
        "correctRule": lambda: edit.correct_rule(line(), text("key"), text("name")),
        "removeRule": lambda: edit.remove_rule(line(), text("key")),
        "addBackend": lambda: edit.add_backend(text("name")),
        "renameBackend": lambda: edit.rename_backend(text("backend"), text("name")),
        "removeBackend": lambda: edit.remove_backend(text("backend"), optional("heir")),
        "setDefault": lambda: edit.set_default(text("backend")),
        "setMode": lambda: edit.set_mode(Mode(text("mode"))),
        "repair": edit.repair,
    }
    if text("action") not in actions:
        raise ValueError("unknown action")
    return actions[text("action")]()


def _stamp(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _field(request: Json, name: str, kind: type[_Field]) -> _Field:
    value = request.get(name)
    if not isinstance(value, kind):
        raise ValueError(f"{name} is missing or has the wrong type")
    return value


def _document(request: Json, name: str = "document") -> bytes:
    return base64.b64decode(_field(request, name, str), validate=True)


def _selected(request: Json, graph: Graph) -> dict[NodePlace, Node]:
    """Return the nodes that `"selected": [[subgraph, index], ...]` lists, if it is there."""
    subgraphs = graph.assignable
    try:
        return {
            (number, index): subgraphs[number].nodes[index]
            for number, index in request.get("selected", ())
        }
    except (IndexError, TypeError):
        raise ValueError("selected must list the places of nodes") from None
