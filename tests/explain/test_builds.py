"""`inspect` and `diff` of a binary, an image or an app."""

import pytest

import opsel as library
from support import DATA, opsel
from support.binaries import ANDROID, CORTEX_M, converted, link, logs, registration, zipped
from support.checks import gaps, record
from support.selections import ADD, ADD_HALF, ADD_INT, ADD_MUL, refusal

pytestmark = pytest.mark.usefixtures("here")

ADD_ONLY = registration("aten::add.out")


def held(*paths):
    operators = opsel("inspect", *paths, "--format=json").json("inspect")["operators"]
    return {name: (entry["dtypes"], entry["library"]) for name, entry in operators.items()}


def test_every_image_shows_its_record_and_equals_what_it_was_built_from():
    link("app", ADD_ONLY + logs("aten::mul.out") + record(ADD_HALF), CORTEX_M)
    for form in ("ihex", "binary"):
        converted("app", form, form)
    for build in ("app", "ihex", "binary"):
        assert held(build) == {"aten::add.out": (["Float", "Half"], "portable")}
        assert opsel("diff", build, ADD_HALF).status == opsel("diff", "app", build).status == 0
    changed = opsel("diff", "ihex", ADD_MUL)
    assert changed.stdout == "+ aten::mul.out\n~ aten::add.out: Float, Half -> Float\n"
    assert library.inspect("ihex").operator_list == ("aten::add.out",)
    assert changed.status == 1 and not library.diff("ihex", ADD_MUL).same


def test_a_binary_with_no_record_shows_its_registrations_and_claims_no_dtype(here):
    link("app", ADD_ONLY, CORTEX_M)
    assert "aten::add.out  not recorded  unknown" in opsel("inspect", "app").stdout
    compared = opsel("diff", "app", ADD_INT)
    assert compared.status == 0 and "aten::add.out are not compared" in compared.stderr
    assert "the dtypes that both record" in compared.stdout
    (here / "app.json").write_text(opsel("inspect", "app", "--format=json").stdout)
    assert gaps(ADD_INT, "--against=app.json") == ["? dtype aten::add.out"]
    assert "--format json" in refusal("inspect", "app", "--format=yaml")


def test_what_the_linker_dropped_is_not_shown_as_held():
    link("app", ADD_ONLY + record(ADD_MUL), CORTEX_M)
    result = opsel("inspect", "app", "--format=list")
    assert result.stdout == "aten::add.out\n" and "does not register aten::mul.out" in result.stderr


def test_a_bare_name_is_not_shown_as_registered_and_is_not_lost():
    result = opsel("inspect", DATA / "cases/own_string.elf", "--format=list")
    assert result.stdout == "aten::add.out\n" and "aten::mul.out as text" in result.stderr


def test_an_app_whose_abis_differ_says_so():
    members = {
        f"lib/{abi}/libapp.so": link(abi, ADD_ONLY + record(model), ANDROID[abi], "-shared")
        for abi, model in (("arm64-v8a", ADD), ("x86_64", ADD_INT))
    }
    result = opsel("inspect", zipped("app.apk", members))
    assert "arm64-v8a, x86_64" in result.stdout and "the builds differ" in result.stderr


def test_what_is_no_build_keeps_its_own_error(here):
    (here / "weights").write_bytes(bytes(range(256)) * 8)
    assert "not an ExecuTorch program" in refusal("inspect", "weights")
    assert "not yet lowered" in refusal("inspect", zipped("m.pt2", {"data": here / "weights"}))
    assert "not a selector" in refusal("inspect", DATA / "cases/own_string.elf", ADD)
