"""The operators that a device's log reports as missing."""

from __future__ import annotations

import re

_NAME = r"\b\w{1,256}::[\w.]{0,255}\w"
_REPORT = rf"Missing operator: ?\[\w{{1,9}}\] ?({_NAME})|kernel '({_NAME})' not found"
_NAMES_ALONE = rf"(?m)^[ \t]*(?:- )?(?:{_NAME}[,; \t]*)+$"


def missing_operators(text: str) -> list[str]:
    """Empty for text that is no such log."""
    if "Missing operator" not in text and "' not found" not in text:
        return []
    text = re.sub(r"\x1b\[[0-9;]*m", "", text).replace("\r", "\n").replace("\u00a0", " ")
    # A list may quote a log in its comments, and is a list all the same.
    if not re.search(_REPORT, re.sub(r"(?m)(?:^|\s)#.*", "", text), re.ASCII):
        return []
    reported = [match[1] or match[2] for match in re.finditer(_REPORT, text, re.ASCII)]
    # And someone may have added names to a log.
    added = re.findall(_NAME, " ".join(re.findall(_NAMES_ALONE, text, re.ASCII)), re.ASCII)
    return list(dict.fromkeys(reported + added))
