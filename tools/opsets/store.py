"""Reads and writes the shipped tables."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from update_tables import to_text

from opsel.files.resources import data_dir


def read(name: str) -> dict[str, Any]:
    """Return a table as its file has it."""
    document: dict[str, Any] = json.loads(_path(name).read_text(encoding="utf-8"))
    return document


def update(name: str, fields: Mapping[str, Any], *, check: bool) -> bool:
    """Replace these top-level fields, or with `check` only compare. Return whether they differ."""
    current = read(name)
    changed = [key for key, value in fields.items() if current.get(key) != value]
    for key in changed:
        old, new = current.get(key), fields[key]
        entries = []
        if isinstance(old, dict) and isinstance(new, dict):
            entries = [entry for entry in {**old, **new} if old.get(entry) != new.get(entry)]
        print(f"{name}: {key} {'would change' if check else 'changed'}", *entries[:10])
    if changed and not check:
        text = to_text({**current, **fields}, 2) + "\n"
        _path(name).write_text(text, encoding="utf-8", newline="\n")
    return bool(changed)


def _path(name: str) -> Path:
    return Path(data_dir("executorch" if name == "signatures" else "opsets"), f"{name}.json")
