"""Finds the models that are compiled into a binary."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opsel.binary import limits
from opsel.binary.image import Image
from opsel.pte.embedded.finder import model_at, model_length, model_starts
from opsel.pte.model import Model
from opsel.sizing.pieces import Piece


class EmbeddedModel(NamedTuple):
    name: str
    """Its symbol, or else its address."""
    address: int
    size: int
    program: Model


def embedded_models(image: Image, pieces: Sequence[Piece]) -> list[EmbeddedModel]:
    """Return every model in the loaded sections that reads as a whole one."""
    named = {piece.address: piece for piece in pieces if piece.name and not piece.is_code}
    models: list[EmbeddedModel] = []
    for address in islice(_candidates(image), limits.MODEL_CANDIDATES):
        if models and address < models[-1].address + models[-1].size:
            continue
        data = image.read(address, len(image.file))
        if program := model_at(data):
            piece = named.get(address)
            if piece and model_at(data[: piece.size]):
                models.append(EmbeddedModel(piece.name, address, piece.size, program))
            else:
                models.append(
                    EmbeddedModel(f"model at {address:#x}", address, model_length(data), program)
                )
    return models


def _candidates(image: Image) -> Iterator[int]:
    for region in image.regions:
        for start in model_starts(region.data):
            yield region.address + start
