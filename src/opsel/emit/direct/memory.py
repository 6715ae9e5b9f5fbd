"""Gives each of a model's tensors a fixed address: in its working memory, or among its weights."""

from typing import BinaryIO, NamedTuple

from opsel.emit.direct.permuting import Constant
from opsel.emit.embed.pools import TensorPlan
from opsel.emit.embed.storage import ALIGNMENT
from opsel.files.chunks import chunks
from opsel.files.flatbuffer import damaged
from opsel.pte.model import Method, Tensor, tensor_bytes


class Address(NamedTuple):
    is_constant: bool
    """True for an offset into the weights, and False for one into the working memory."""
    offset: int

    def __str__(self) -> str:
        return f"{'weights()' if self.is_constant else 'memory'} + {self.offset}"


def tensor_addresses(method: Method, number: int, plan: TensorPlan) -> dict[int, Address]:
    """Return where the tensors of the method with this number lie in the working memory."""
    offsets = {
        index: offset for (owner, index), offset in plan.unplanned.items() if owner == number
    }
    sizes = dict(enumerate(method.planned_buffers, 1))
    for index, (buffer, low, high) in method.places.items():
        tensor, offset = method.values[index], high << 32 | low
        assert isinstance(tensor, Tensor)
        if offset + tensor_bytes(tensor.dtype, tensor.shape) > sizes.get(buffer, -1):
            raise damaged("a tensor lies outside its planned buffer", "")
        offsets[index] = plan.buffers[number][buffer - 1] + offset
    return {index: Address(False, offset) for index, offset in offsets.items()}


class WeightPool:
    """The bytes of the constants that are used. Equal ones are stored once.

    They are gathered in a temporary file, so that a large model is never held in memory.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: dict[object, int] = {}

    def address(self, constant: Address | Constant) -> Address:
        if isinstance(constant, Address):
            return constant
        if constant.identity not in self._offsets:
            # The exporter aligns each constant like this, and a vendor's kernel may count on it.
            self._file.write(bytes(-self._file.tell() % ALIGNMENT))
            self._offsets[constant.identity] = self._file.tell()
            self._file.writelines(chunks(constant.elements()))
        return Address(True, self._offsets[constant.identity])
