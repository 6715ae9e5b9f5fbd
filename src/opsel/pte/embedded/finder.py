"""Finds where a model starts and ends among other bytes."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from opsel.errors import OpselError
from opsel.files.flatbuffer import open_root
from opsel.files.identify import BUNDLE_ID, PROGRAM_ID
from opsel.files.reading import Data
from opsel.pte.model import Model
from opsel.pte.reader import declared_size, read_model

IDENTIFIER = rb"(?:ET|BP)\d\d|TFL3|CIR0"
"""A model's identifier, such as `ET12`. Other versions and TFLite count, to be refused by name."""


def model_starts(data: Data) -> Iterator[int]:
    """Yield each offset at which a model seems to start: a small root offset, then an identifier.

    The model inside a bundle is left out, since it would count twice.
    """
    in_bundle = False
    for match in re.finditer(rb"(?s)(?:%s)(?<=[^\0].\0\0....)" % IDENTIFIER, data):
        if not (in_bundle and match[0] == PROGRAM_ID):
            yield match.start() - 4
        in_bundle = match[0] == BUNDLE_ID


def model_at(data: Data) -> Model | None:
    """Return the model that `data` starts with, or `None` if it does not read as a whole one."""
    try:
        return read_model(data, "")
    except OpselError:
        return None


def model_length(data: memoryview) -> int:
    """Return the size that a model's header states, or else its shortest start that reads."""
    with open_root(data, "") as root:
        if size := declared_size(root):
            return size
    return bisect_left(range(len(data)), True, key=lambda size: bool(model_at(data[:size])))
