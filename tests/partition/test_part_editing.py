import random

import pytest

from opsel.errors import OpselError
from opsel.partition.editing import Edit
from opsel.partition.loading import planner_for
from opsel.partition.rules import Mode
from support import MODELS
from support.partition_models import chain, part_text, write_model
from support.partition_reference import read_as_one

ANNOTATED = (
    b"# board B\r\n[OPCODE]\r\n; fast\r\nCONV_2D=npu\r\nRELU=cpu\r\n\r\n[vendor]\r\nk = npu\r\n"
    b"[partition] settings\r\ncomply=opcode\r\ndefault=cpu\r\nbackends=cpu,npu\r\n"
    b"[OPNAME]\r\nconv;bias=npu\r\n# caf\xe9"
)


def planner(model):
    return planner_for(model, "m.part")


@pytest.mark.parametrize(
    ("action", "arguments", "replacements"),
    [
        ("repair", (), {}),
        ("assign", (["RELU"], "npu"), {b"RELU=cpu": b"RELU=npu"}),
        ("assign", (["SPLIT"], "npu"), {b"RELU=cpu": b"RELU=cpu\r\nSPLIT=npu"}),
        ("assign", (["CONV_2D"], None), {b"CONV_2D=npu\r\n": b""}),
        ("add_backend", ("dsp",), {b"cpu,npu": b"cpu,npu,dsp"}),
        ("rename_backend", ("npu", "dsp"), {b"=npu": b"=dsp", b",npu": b",dsp"}),
        ("rename_backend", ("cpu", "arm"), {b"=cpu": b"=arm"}),
        ("rename_backend", ("npu", "NPU"), {b"=npu": b"=NPU", b",npu": b",NPU"}),
        ("remove_backend", ("npu", "cpu"), {b",npu": b"", b"=npu": b"=cpu"}),
        ("remove_rule", (5, "RELU"), {b"RELU=cpu\r\n": b""}),
        ("correct_rule", (5, "RELU", "SPLIT"), {b"RELU=": b"SPLIT="}),
        ("set_default", ("npu",), {b"default=cpu": b"default=npu"}),
        ("set_mode", (Mode.OPNAME,), {b"=opcode": b"=opname"}),
        (
            "remove_backend",
            ("npu",),
            {b",npu": b"", b"CONV_2D=npu\r\n": b"", b"conv;bias=npu\r\n": b""},
        ),
    ],
)
def test_an_edit_touches_nothing_else(conv_model, action, arguments, replacements):
    expected = ANNOTATED
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    assert getattr(Edit(ANNOTATED, planner(conv_model)), action)(*arguments) == expected


def test_a_first_rule_opens_its_section(conv_model):
    data = b"[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opname"
    edited = Edit(data, planner(conv_model)).assign(["conv;bias"], "npu")
    assert edited == data + b"\n\n[OPNAME]\nconv\\;bias=npu\n"


def test_an_edit_mends_what_one_would_misread(conv_model):
    data = part_text("CONV_2D = npu # fast", "  # slow").encode("utf-16")
    edited = Edit(data, planner(conv_model)).assign(["RELU"], "npu")
    assert edited.decode() == part_text("# fast", "CONV_2D=npu", "RELU=npu", "# slow")


def test_a_rule_for_several_overloads_stays_for_the_others():
    own = planner(MODELS / "llama_fp32.pte")

    def edited(keys, backend):
        data = part_text("mul=npu").encode()
        return Edit(data, own).assign(keys, backend).decode()

    assert edited(["aten::mul.out", "aten::mul.Scalar_out"], "cpu") == part_text("mul=cpu")
    assert edited(["aten::mul.out"], None) == part_text("aten::mul.Scalar_out=npu")
    assert edited(["aten::mul.out"], "cpu") == part_text("mul=npu", "aten::mul.out=cpu")
    assert edited(["aten::mul.out"], "npu") == part_text("mul=npu")


def test_clearing_an_exception_leaves_the_broader_rule():
    data = part_text("mul=npu", "aten::mul.out=cpu").encode()
    edit = Edit(data, planner(MODELS / "llama_fp32.pte"))
    assert edit.assign(["aten::mul.out"], None).decode() == part_text("mul=npu")
    assert edit.side_effects == []


def test_a_last_line_keeps_its_lack_of_a_line_end(conv_model):
    data = b"[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opcode"
    switched = Edit(data, planner(conv_model)).set_mode(Mode.OPNAME)
    assert Edit(switched, planner(conv_model)).set_mode(Mode.OPCODE) == data


def test_a_default_that_names_no_backend_is_replaced_as_a_side_effect(conv_model):
    edit = Edit(part_text("[OPNAME]", "_=x").encode(), planner(conv_model))
    assert read_as_one(edit.set_mode(Mode.OPNAME))[1] == "cpu"
    assert edit.side_effects == [(8, "_=x", "names no backend, and becomes _=cpu", False)]


def test_a_line_number_is_that_of_the_file_before_it_is_mended(conv_model):
    data = part_text("RELU=npu # fast", "SPLIT=npu", "RELO=npu # typo").encode()
    edited = Edit(data, planner(conv_model)).correct_rule(9, "RELO", "CONV_2D")
    assert edited.decode() == part_text("# fast", "RELU=npu", "SPLIT=npu", "# typo", "CONV_2D=npu")


@pytest.mark.parametrize(
    ("action", "arguments", "message"),
    [
        ("assign", (["a=b"], "npu"), "no rule can name 'a=b'"),
        ("assign", (["RELU"], "dsp"), "there is no backend 'dsp'"),
        ("add_backend", ("npu",), "there is a backend 'npu' already"),
        ("add_backend", ("NPU",), "there is a backend 'npu' already"),
        ("rename_backend", ("npu", "CPU"), "there is a backend 'cpu' already"),
        ("remove_backend", ("npu", "npu"), "must move to another backend"),
        ("remove_backend", ("npu", "dsp"), "there is no backend 'dsp'"),
        ("remove_rule", (4, "RELU"), "line 4 no longer holds the rule for 'RELU'"),
        ("correct_rule", (4, "CONV_2D", "SPLT"), "matches no opcode\n  Did you mean SPLIT"),
        ("correct_rule", (4, "CONV_2D", "RELU"), "has a rule already, on line 5"),
        ("add_backend", ("a,b",), "cannot be a backend's name"),
        ("rename_backend", ("npu", "../up"), "cannot be a backend's name"),
        ("rename_backend", ("npu", "a\n"), "cannot be a backend's name"),
        ("remove_backend", ("cpu",), "'cpu' is the default backend"),
    ],
)
def test_an_edit_that_one_could_not_read_is_refused(conv_model, action, arguments, message):
    with pytest.raises(OpselError, match=message):
        getattr(Edit(ANNOTATED, planner(conv_model)), action)(*arguments)


def test_after_any_edits_one_reads_what_was_meant(tmp_path):
    names = ["plain", "a;b", ";c", "d#", " e", "f ", " #g", "h\\", "합", "i]"]
    own = planner(write_model(tmp_path / "m.circle", chain(*names)))
    start = part_text("RELU = npu", "RELU=cpu", "[OPNAME]", "a;b=npu", "a\\;b=cpu")
    start = start.replace("default=cpu", "default=npu")
    chance = random.Random(5)
    for _ in range(60):
        data, backends, default, mode = start.encode(), ["cpu", "npu"], "npu", "opcode"
        rules = {"opcode": {"RELU": "npu"}, "opname": {"a;b": "npu"}}
        for step in range(15):
            edit, backend, fresh = Edit(data, own), chance.choice(backends), f"new{step}"
            keys = chance.sample(names, 3) if mode == "opname" else ["RELU"]
            action = chance.randrange(7)
            if action == 0:
                data = edit.assign(keys, backend)
                rules[mode] |= dict.fromkeys(keys, backend)
            elif action == 1:
                data = edit.assign(keys, None)
                rules[mode] = {key: to for key, to in rules[mode].items() if key not in keys}
            elif action == 2:
                data, backends = edit.add_backend(fresh), [*backends, fresh]
            elif action == 3:
                data, default = edit.set_default(backend), backend
            elif action == 4:
                mode = chance.choice(["opcode", "opname"])
                data = edit.set_mode(Mode(mode))
            elif action == 5:
                data = edit.rename_backend(backend, fresh)
                backends[backends.index(backend)] = fresh
                default = fresh if default == backend else default
                for section in rules.values():
                    section.update({key: fresh for key, to in section.items() if to == backend})
            elif backend != default:
                data = edit.remove_backend(backend)
                backends.remove(backend)
                for name, section in rules.items():
                    rules[name] = {key: to for key, to in section.items() if to != backend}
            else:
                continue
            assert read_as_one(data) == (backends, default, mode, rules[mode])
            assert {
                rule.key: rule.value for rule in own.plan(own.read(data)).rules.active
            } == rules[mode]
