"""Finds the models that are compiled into a program."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opsel.binary import limits
from opsel.binary.linked_image import LinkedImage
from opsel.errors import OpselError
from opsel.files.flatbuffer import open_root
from opsel.files.identify import BUNDLE_ID, PROGRAM_ID
from opsel.pte.model import Model
from opsel.pte.reader import declared_size, read_model
from opsel.sizing.pieces import Piece

# A FlatBuffer starts with the offset of its root table, which follows the headers closely.
_IDENTIFIER = re.compile(
    b"(?s)(?:%s|%s)(?<=[^\0].\0\0....)" % (re.escape(PROGRAM_ID), re.escape(BUNDLE_ID))
)


class EmbeddedModel(NamedTuple):
    name: str
    """Its symbol, or else its address."""
    address: int
    size: int
    program: Model


def embedded_models(image: LinkedImage, pieces: Sequence[Piece]) -> list[EmbeddedModel]:
    """Return every program in the loaded sections that reads as a whole one."""
    named = {piece.address: piece for piece in pieces if piece.name and not piece.is_code}
    models: list[EmbeddedModel] = []
    for address in islice(_candidates(image), limits.MODEL_CANDIDATES):
        if models and address < models[-1].address + models[-1].size:
            continue
        data = image.read(address, len(image.elf.data))
        if program := _program_in(data):
            piece = named.get(address)
            if piece and _program_in(data[: piece.size]):
                models.append(EmbeddedModel(piece.name, address, piece.size, program))
            else:
                models.append(
                    EmbeddedModel(f"model at {address:#x}", address, model_length(data), program)
                )
    return models


def _candidates(image: LinkedImage) -> Iterator[int]:
    for section in image.sections:
        for match in _IDENTIFIER.finditer(image.read(section.address, section.size)):
            yield section.address + match.start() - 4


def _program_in(data: memoryview) -> Model | None:
    try:
        return read_model(data, "")
    except OpselError:
        return None


def model_length(data: memoryview) -> int:
    """Return the size that a model's header states, or else its shortest start that reads."""
    with open_root(data, "") as root:
        if size := declared_size(root):
            return size
    return bisect_left(range(len(data)), True, key=lambda size: bool(_program_in(data[:size])))
