"""The operators that a device's log reports as missing."""

from __future__ import annotations

import re

_NAME = r"(\w+::[\w.]*\w)"
_REPORT = rf"Missing operator: ?\[\w{{1,9}}\] ?{_NAME}|kernel '{_NAME}' not found"
_COLOUR = r"\x1b\[[0-9;]*m"


def missing_operators(text: str) -> list[str]:
    """Empty for text that is no such log."""
    if "Missing operator" not in text and "' not found" not in text:
        return []
    reported, listed = [], []
    for line in re.sub(_COLOUR, "", text).split("\n"):
        # A list may quote a log line in a comment, and is a list all the same.
        if re.match(r"\s*#(?!\d)|\s*(?:- |op: |func: )*[\w:.]+::[\w.]+[^#]*#", line):
            continue
        reported += [match[1] or match[2] for match in re.finditer(_REPORT, line, re.ASCII)]
        if alone := re.fullmatch(rf"\s*(?:- )?{_NAME},?\s*", line, re.ASCII):
            listed.append(alone[1])
    return list(dict.fromkeys(reported + listed)) if reported else []
