"""Finds `cmake/` and `schemas/`, in a wheel and in an editable install."""

from __future__ import annotations

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def resource_dir(name: str) -> str:
    packed = os.path.join(_PACKAGE, "share", name)
    if os.path.isdir(packed):
        return packed
    return os.path.join(os.path.dirname(os.path.dirname(_PACKAGE)), name)
