"""The editor's answers for one model and one `.part` file.

The page holds the document and its history, and sends the document with each request. So two tabs
do not disturb each other, and stopping the server takes no work with it.
"""

from __future__ import annotations

import base64
import hashlib
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from opsel.errors import OpselError
from opsel.files.reading import no_such_file, read_file
from opsel.files.text import check_size, head_text
from opsel.files.writing import replace_files
from opsel.partition.editing import Edit, new_file
from opsel.partition.editor.difference import difference
from opsel.partition.editor.payloads import Json, graph_payload, plan_payload
from opsel.partition.plan import Planner
from opsel.partition.rules import Mode

_Field = TypeVar("_Field")


class ChangedOnDiskError(OpselError):
    """Saving would overwrite what someone else wrote."""


class Workspace:
    """Each public method answers the route of the same name."""

    def __init__(self, model_path: str, part_path: str, planner: Planner) -> None:
        """Raise `OpselError` if the file is there and invalid, or could never be saved."""
        self._model_path = model_path
        self._part_path = part_path
        self.real_path = os.path.realpath(part_path)
        self._planner = planner
        self._saving = threading.Lock()
        # Opening the page and saving both ask for the document that was planned last.
        self._revision = lru_cache(maxsize=1)(self._planned)
        if not os.path.isdir(os.path.dirname(part_path) or "."):
            raise no_such_file(part_path, part_path)
        self.open()

    def model(self) -> Json:
        """Return the graph, and the names of the two files."""
        return {
            **graph_payload(self._planner.graph),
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
            "revision": self._revision(data),
            "stamp": _stamp(on_disk),
            "isNew": data != on_disk,
        }

    def stamp(self) -> Json:
        """Return a hash of the file on disk, or null if there is none."""
        return {"stamp": _stamp(self._on_disk())}

    def edit(self, request: Json) -> Json:
        """Apply one action to the request's document. Nothing is stored or written."""
        edit = Edit(_document(request), self._planner)

        def text(name: str) -> str:
            return _field(request, name, str)

        def line() -> int:
            return _field(request, "line", int)

        heir = text("heir") if "heir" in request else None
        actions: dict[str, Callable[[], bytes]] = {
            "assign": lambda: edit.assign(_keys(request), text("backend")),
            "clear": lambda: edit.assign(_keys(request), None),
            "correctRule": lambda: edit.correct_rule(line(), text("key"), text("name")),
            "removeRule": lambda: edit.remove_rule(line(), text("key")),
            "addBackend": lambda: edit.add_backend(text("name")),
            "renameBackend": lambda: edit.rename_backend(text("backend"), text("name")),
            "removeBackend": lambda: edit.remove_backend(text("backend"), heir),
            "setDefault": lambda: edit.set_default(text("backend")),
            "setMode": lambda: edit.set_mode(Mode(text("mode"))),
            "repair": edit.repair,
        }
        if text("action") not in actions:
            raise ValueError("unknown action")
        revision = self._revision(actions[text("action")]())
        side_effects = [effect._asdict() for effect in sorted(edit.side_effects)]
        return {"revision": revision, "sideEffects": side_effects}

    def compare(self, request: Json) -> Json:
        """Tell how the request's document differs from the file on disk, and if that can load."""
        on_disk = self._on_disk()
        return {
            "stamp": _stamp(on_disk),
            "difference": difference(
                *(head_text(data, len(data)) for data in (on_disk or b"", _document(request)))
            ),
            "unloadable": self._why_unloadable(on_disk),
        }

    def save(self, request: Json) -> Json:
        """Write the document, unless the file on disk no longer has the request's `stamp`."""
        data = self._planner.read(_document(request)).repaired()
        # Planning comes first, because it refuses an invalid document.
        revision = self._revision(data)
        with self._saving:
            on_disk = self._on_disk()
            expected = request.get("overwrite") is True or request.get("stamp") == _stamp(on_disk)
            if not expected and on_disk != data:
                raise ChangedOnDiskError("the file changed on disk", where=self._part_path)
            replace_files({self._part_path: data})
        return {"revision": revision, "stamp": _stamp(data)}

    def _planned(self, data: bytes) -> Json:
        part = self._planner.read(data)
        return {
            **plan_payload(self._planner.plan(part)),
            "document": base64.b64encode(data).decode(),
            "text": part.text,
            "needsRepair": part.needs_repair,
        }

    def _why_unloadable(self, data: bytes | None) -> str | None:
        if data is None or not data.strip():
            return "the file is gone" if data is None else "the file is empty"
        try:
            self._revision(data)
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


def _stamp(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _field(request: Json, name: str, kind: type[_Field]) -> _Field:
    value = request.get(name)
    if not isinstance(value, kind):
        raise ValueError(f"{name} is missing or has the wrong type")
    return value


def _document(request: Json) -> bytes:
    return base64.b64decode(_field(request, "document", str), validate=True)


def _keys(request: Json) -> list[str]:
    keys: list[Any] = _field(request, "keys", list)
    if not all(key and isinstance(key, str) for key in keys):
        raise ValueError("keys must be names")
    return keys
