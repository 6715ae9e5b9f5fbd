"""Finds the models and `selected_operators.yaml` files under a folder."""

from __future__ import annotations

import os

from opsel.common import c_array
from opsel.common.files import peek_file, record_folder
from opsel.common.identify import is_program
from opsel.common.text import head_text
from opsel.errors import OpselError
from opsel.selection import stored
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import C_SUFFIXES, MODEL_SUFFIXES

_NOT_SEARCHED = frozenset({".git", ".hg", ".svn", "__MACOSX"})


def find_selectors(top: str, selector: str, context: Context) -> list[str]:
    """Paths relative to `top`, sorted."""
    found = []
    seen = {os.path.realpath(top)}
    if context.skip_folder:
        # Yesterday's output would keep every operator that was ever selected.
        seen.add(os.path.realpath(context.skip_folder))
    for folder, children, names in os.walk(top, onerror=_refuse, followlinks=True):
        record_folder(folder)
        for child in sorted(children):
            real = os.path.realpath(os.path.join(folder, child))
            if child in _NOT_SEARCHED or real in seen:
                children.remove(child)
            seen.add(real)
        children.sort()
        paths = (os.path.join(folder, name) for name in names if not name.startswith("._"))
        found += [path for path in paths if _is_selector(path, nested=folder != top)]
    if not found:
        raise OpselError(
            f"the folder holds no model and no {stored.FILE_NAME}",
            where=selector,
            hint="Check the path, or export the models first.",
        )
    return sorted(os.path.relpath(path, top) for path in found)


def _refuse(error: OSError) -> None:
    raise OpselError(f"cannot read the folder: {error.strerror}", where=error.filename)


def _is_selector(path: str, nested: bool) -> bool:
    name = os.path.basename(path).lower()
    # By name too, so that an empty or cut model is an error and not passed over.
    if name.endswith(MODEL_SUFFIXES):
        return True
    if not os.path.isfile(path):
        return False
    data = peek_file(path)
    if name == stored.FILE_NAME:
        # A library's share only repeats the selection in the folder above it.
        above = os.path.join(os.path.dirname(path), os.pardir, stored.FILE_NAME)
        is_share = stored.LIBRARY_MARK in head_text(data, c_array.HEAD_BYTES)
        return not (is_share and nested and os.path.isfile(above))
    if name.endswith(C_SUFFIXES):
        head = head_text(data, c_array.HEAD_BYTES)
        return c_array.mentions_model(head) and c_array.is_c_array(head)
    return is_program(data)
