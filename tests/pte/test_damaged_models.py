"""A damaged model is refused or read whole. It is never a smaller selection, or a traceback."""

import random
from contextlib import suppress

import pytest

from opsel import OpselError
from opsel.executorch.catalog import load_catalog
from opsel.selection.selectors.content import load_content
from opsel.selection.selectors.context import Context
from support import MODELS
from support.programs import as_c_array, program
from support.selections import ADD_MUL, compiled_files

CATALOG = load_catalog()


def read(data):
    return load_content(data, "model", Context(CATALOG))


@pytest.mark.parametrize(
    "name",
    ["add_mul.pte", "add_mul.bpte", "multi_method.pte", "linear_xnnpack.pte", "control_flow.pte"],
)
def test_every_cut_is_refused_or_read_whole(name):
    data = (MODELS / name).read_bytes()
    whole, refused = read(data), 0
    for size in range(len(data)):
        try:
            assert read(data[:size]) == whole, size
        except OpselError:
            refused += 1
    assert refused > len(data) / 2


def test_every_cut_of_a_c_array_is_refused_or_read_whole():
    text = as_c_array(ADD_MUL.read_bytes()).encode()
    for size in range(0, len(text) - 3, 7):
        with pytest.raises(OpselError):
            read(text[:size])


def test_no_cut_of_our_own_yaml_loses_an_operator_or_a_dtype():
    text = compiled_files(ADD_MUL, '{"add.out": "Int"}')["selected_operators.yaml"].encode()
    whole = {name: use.dtypes for name, use in read(text).operators.items()}
    for size in range(len(text)):
        with suppress(OpselError):
            assert {name: use.dtypes for name, use in read(text[:size]).operators.items()} == whole


def test_cut_weights_are_refused():
    with pytest.raises(OpselError, match="it has 7,287 bytes of 7,288"):
        read((MODELS / "keyword_spotting.pte").read_bytes()[:-1])


@pytest.mark.parametrize("name", ["add_mul.bpte", "dynamic_shapes.pte", "mixed_dtypes.pte"])
def test_random_damage_raises_only_our_error(name):
    generator, data = random.Random(name), (MODELS / name).read_bytes()
    refused = 0
    for _ in range(600):
        damaged = bytearray(data)
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(data) - 4)
            patch = generator.choice(
                [b"\xff\xff\xff\x7f", b"\xff" * 4, b"\0" * 4, generator.randbytes(1)]
            )
            damaged[at : at + len(patch)] = patch
        try:
            read(bytes(damaged))
        except OpselError:
            refused += 1
    assert 100 < refused < 600


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (program(calls=3000, shared_args=[0] * 50_000), "far more data than the file holds"),
        (program(shared_args=[0, 7]), "a value that does not exist"),
        (program(shared_args=[-1]), "a value that does not exist"),
        (program(op_index=1), "not listed"),
        (program(op_index=-1), "not listed"),
        (program(dtype=99), "unknown dtype 99"),
        (program()[:8] + bytes(500), "damaged"),
    ],
    ids=range(7),
)
def test_each_kind_of_damage_is_named(data, message):
    with pytest.raises(OpselError, match=message):
        read(data)


@pytest.mark.slow
def test_random_text_raises_only_our_error():
    generator = random.Random(7)
    pieces = [
        *"{}[]:,-#\"'\\\n \t&*!|>?;@",
        *("aten::add.out", "op", "func", "kernels", "arg_meta", "operators", "et_kernel_metadata"),
        *("Float", "v1/6;0", "default", "null", ": ", "- ", "\n  ", "char m[] = {", "0x45", "<<"),
    ]
    accepted = 0
    for _ in range(1500):
        try:
            read("".join(generator.choices(pieces, k=generator.randint(1, 14))).encode())
            accepted += 1
        except OpselError:
            pass
    assert accepted > 20
