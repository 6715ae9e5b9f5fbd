"""The scratch memory that Ethos-U's blobs state."""

import pytest

from opsel import OpselError
from opsel.pte.reader import read_model
from support import DATA
from support.delegates import delegating, ethos_u_blob

NPU_ONE = DATA / "cases/npu_one.pte"


def scratches(data):
    return [blob.scratch for method in read_model(data, "m.pte").methods for blob in method.blobs]


def test_the_scratch_is_read():
    assert scratches(NPU_ONE.read_bytes()) == [300_000]
    model = delegating(ethos_u_blob(17), ethos_u_blob(2**31), backend="EthosUBackend")
    assert scratches(model) == [17, 2**31]


def test_every_cut_of_a_blob_is_an_error():
    blob = ethos_u_blob(1000)
    for size in range(len(blob)):
        with pytest.raises(OpselError, match=r"damaged.*EthosUBackend"):
            scratches(delegating(blob[:size], backend="EthosUBackend"))
