"""Finds the files that ship with opsel, in a wheel and in an editable install."""

import json
import os
from functools import cache
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def resource_dir(name: str) -> str:
    """Return the path of `cmake/` or `schemas/`."""
    packed = os.path.join(_PACKAGE, "share", name)
    if os.path.isdir(packed):
        return packed
    return os.path.join(os.path.dirname(os.path.dirname(_PACKAGE)), name)


def read_resource(folder: str, name: str) -> str:
    """Return the text of a file in `cmake/` or `schemas/`."""
    with open(os.path.join(resource_dir(folder), name), encoding="utf-8") as file:
        return file.read()


def data_dir(package: str) -> str:
    """Return the folder that holds the JSON tables of one of opsel's packages."""
    return os.path.join(_PACKAGE, package, "data")


@cache
def shipped_json(package: str, name: str) -> Any:
    """Load one of a package's tables, at most once."""
    with open(os.path.join(data_dir(package), f"{name}.json"), encoding="utf-8") as file:
        return json.load(file)
