"""Loads the shipped JSON tables, each at most once."""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any

DATA_DIR = os.path.join(os.path.dirname(os.path.abspath(__file__)), "data")


@cache
def table(name: str) -> Any:
    with open(os.path.join(DATA_DIR, f"{name}.json"), encoding="utf-8") as file:
        return json.load(file)
