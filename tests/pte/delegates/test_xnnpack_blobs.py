"""The node types and datatypes inside XNNPACK's blobs."""

import json
import random
import re
from contextlib import suppress

import pytest

from opsel import OpselError
from opsel.executorch.xnnpack import DATATYPES, VALUE_SLOTS
from opsel.pte.reader import read_model
from support import need_package
from support.delegates import CNN_INT8, XNNPACK, delegating, xnnpack_blob

EXPECTED = json.loads((XNNPACK / "expected.json").read_text())
ADD = ("Add", "fp32")


def blobs_of(data):
    return [blob.nodes for method in read_model(data, "m.pte").methods for blob in method.blobs]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_has_what_flatc_finds(name):
    blobs = blobs_of((XNNPACK / name).read_bytes())
    assert sorted({node for nodes in blobs for node in nodes}) == EXPECTED[name]["nodes"]
    datatypes = set().union(*(found for nodes in blobs for found in nodes.values()))
    assert sorted(datatypes) == EXPECTED[name]["datatypes"]


def test_each_node_has_only_its_own_datatypes():
    [nodes] = blobs_of(CNN_INT8.read_bytes())
    assert nodes["Conv2d"] == {"qint8", "qcint8", "qcint32"}
    assert nodes["Convert"] == {"fp32", "qint8"}


def test_the_numbers_are_those_of_the_schema():
    path = need_package("executorch") / "backends/xnnpack/serialization/schema.fbs"
    schema = re.sub("//.*", "", path.read_text())
    assert re.findall(r"xnn_datatype_(\w+) =", schema)[1:] == list(DATATYPES)
    union = re.search(r"union XNodeUnion \{(.*?)\}", schema, re.DOTALL)[1]
    members = re.findall(r"XNN(\w+)(?:: (\w+))?,", union)
    assert len(members) >= 47
    for (node, table), (name, slots) in zip(members, VALUE_SLOTS.items(), strict=False):
        fields = re.search(rf"table {table or 'XNN' + node} \{{(.*?)\}}", schema, re.DOTALL)[1]
        inputs = int(node[-1]) if node.startswith("Concatenate") else 9
        named = [
            slot
            for slot, field in enumerate(re.findall(r"(\w+) *:", fields))
            if field.endswith("_id") and int(re.sub(r"\D", "", field) or 0) <= inputs
        ]
        assert (name, list(slots)) == (node, named)


@pytest.mark.parametrize("identifier", [b"XN00", b"XN01"])
@pytest.mark.parametrize("header", [True, False])
def test_every_known_form_is_read(identifier, header):
    blob = xnnpack_blob(ADD, ("Add", "fp16"), identifier=identifier, header=header)
    assert blobs_of(delegating(blob)) == [{"Add": {"fp32", "fp16"}}]


@pytest.mark.parametrize(
    "blob",
    [
        xnnpack_blob(ADD, identifier=b"XN02"),
        xnnpack_blob(ADD).replace(b"XH00", b"XH01"),
        xnnpack_blob(ADD, (len(VALUE_SLOTS) + 1, "fp32")),
        xnnpack_blob(ADD, ("Add", len(DATATYPES) + 1)),
        xnnpack_blob(ADD, quantized_at_load=3),
    ],
    ids=["graph version", "header version", "node type", "datatype", "implied node"],
)
def test_what_is_unknown_has_no_nodes(blob):
    assert blobs_of(delegating(blob)) == [None]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (delegating(xnnpack_blob(ADD)[:-8]), "more bytes than it has"),
        (delegating(xnnpack_blob(ADD, header=False)[:40]), "XnnpackBackend"),
        (delegating(b""), "does not start as"),
        (delegating(bytes(200)), "does not start as"),
        (delegating(xnnpack_blob(ADD, ids=7)), "value that does not exist"),
        (delegating(xnnpack_blob((0, "fp32"))), "empty"),
        (delegating(xnnpack_blob(("Add", 0))), "no datatype"),
        (delegating(xnnpack_blob(ADD), index=1), "blob does not exist"),
    ],
    ids=range(8),
)
def test_a_damaged_blob_is_an_error(model, cause):
    with pytest.raises(OpselError, match=f"damaged.*{cause}"):
        blobs_of(model)


def test_random_damage_raises_only_our_error():
    generator, data = random.Random(0), CNN_INT8.read_bytes()
    start, refused = data.index(b"XH00") - 4, 300
    for _ in range(300):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[start + generator.randrange(2500)] = generator.randrange(256)
        with suppress(OpselError):
            blobs_of(bytes(damaged))
            refused -= 1
    assert refused > 50
