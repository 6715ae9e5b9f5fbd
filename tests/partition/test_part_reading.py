import codecs
import random

import pytest

from opsel.errors import OpselError
from opsel.partition.part import read_part
from opsel.partition.rules import read_rules
from support import need_shared
from support.partition_models import chain, groups, part_text, show, shown, write_model
from support.partition_reference import read_as_one

CLEAN = part_text("CONV_2D=npu")


def repaired(part):
    return part.rewritten(part.repairs())


def meaning(data):
    rules = read_rules(read_part(data, "p"), "p")
    active = {rule.key: rule.value for rule in rules.active}
    return list(rules.backends), rules.default, rules.mode.value, active


def test_real_files_are_written_back_byte_for_byte():
    paths = sorted(need_shared("partition/parts").iterdir())
    assert len(paths) == 22
    for path in paths:
        data = path.read_bytes()
        part = read_part(data, path.name)
        assert repaired(part) == data
        if path.suffix == ".part":
            assert meaning(data) == read_as_one(data)


SAVED = {
    "crlf": (CLEAN.replace("\n", "\r\n").encode(), None),
    "cr": (CLEAN.replace("\n", "\r").encode(), None),
    "no last newline": (CLEAN.rstrip().encode(), None),
    "trailing comma": (CLEAN.replace("cpu,npu", "cpu,npu,").encode(), None),
    "comments": (f"# café\n; a=b\n{CLEAN}".replace("[OPCODE]", "[OPCODE] # c").encode(), None),
    "comment in cp1252": (f"# café\n{CLEAN}".encode("cp1252"), None),
    "bom": (CLEAN.encode("utf-8-sig"), "byte-order mark"),
    "powershell": (CLEAN.replace("\n", "\r\n").encode("utf-16"), "cannot read UTF-16"),
    "utf-16-be": (codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"), "cannot read UTF-16"),
    "utf-16 without bom": (CLEAN.encode("utf-16-le"), "cannot read UTF-16"),
    "utf-32": (CLEAN.encode("utf-32"), "cannot read UTF-32"),
    "spaces round =": (CLEAN.replace("=", " = ").encode(), "'backends=cpu,npu', and mend 3 more"),
    "space after comma": (CLEAN.replace(",", ", ").encode(), "ONE trims nothing"),
    "trailing spaces": (CLEAN.replace("\n", " \n").encode(), "ONE trims nothing"),
    "indented": (f"# c\n{CLEAN}".replace("\n", "\n\t").encode(), "ONE trims nothing"),
    "pasted": (CLEAN.replace("2D=", "2D\u200b=\u00a0").encode(), "invisible characters"),
    "ctrl-z": (f"{CLEAN}\x1a".encode(), "Empty the line"),
    "trailing comment": (CLEAN.replace("=npu", "=npu  # fast").encode(), "no trailing comments"),
    "lower-case section": (CLEAN.replace("[OPCODE]", "[opcode]").encode(), "letter case"),
    "upper-case mode": (CLEAN.replace("comply=opcode", "Comply=OPCODE").encode(), "letter case"),
}


@pytest.mark.parametrize(("data", "warning"), SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(conv_model, data, warning):
    report = shown(conv_model, data)
    assert groups(report) == groups(shown(conv_model, CLEAN))
    assert [warning in problem["message"] for problem in report["problems"]] == [True] * bool(
        warning
    )
    part = read_part(data, "p")
    assert warning or repaired(part) == data
    assert part.needs_repair == bool(warning)
    assert read_as_one(repaired(part)) == read_as_one(CLEAN.encode())


@pytest.mark.parametrize(
    ("text", "default", "rules"),
    [
        (part_text("_=npu", "ADD=cpu"), "npu", {"ADD": "cpu"}),
        (part_text("[OPNAME]", "_=nowhere", "a=npu"), "cpu", {}),
        (part_text("_=npu", "_=cpu"), "npu", {}),
        (part_text("_=npu", "A=npu", "[OPCODE]", "_=cpu", "A=cpu"), "cpu", {"A": "npu"}),
        (part_text("_=npu").replace("default=cpu", "default=gone"), "npu", {}),
        (part_text(comply="opname", backends="a") + CLEAN, "cpu", {"CONV_2D": "npu"}),
        (part_text("a;b=npu", "\\;c\\\\;d#=cpu"), "cpu", {"a;b": "npu", ";c;d#": "cpu"}),
    ],
)
def test_one_s_precedence(text, default, rules):
    expected = (["cpu", "npu"], default, "opcode", rules)
    assert meaning(text.encode()) == read_as_one(text.encode()) == expected


def test_spaces_that_belong_to_a_name_stay(tmp_path):
    model = write_model(tmp_path / "m.circle", chain("a", " a", " #b"))
    report = shown(model, part_text(" a=npu", " #b=npu", comply="opname"))
    assert groups(report) == [("cpu", ["a"]), ("npu", [" a", " #b"])]
    assert report["problems"] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "model.part: the file has no [partition] section"),
        ("backends=cpu\n", "model.part:1: 'backends=cpu' stands before any section"),
        ("[partition\n", "model.part:1: the section header '[partition' has no ]"),
        (part_text("ADD npu"), "model.part:7: 'ADD npu' is not of the form KEY=VALUE"),
        (CLEAN.replace("comply=opcode\n", ""), "model.part:1: [partition] lacks comply"),
        (part_text(comply="opindex"), "model.part:4: comply cannot be 'opindex'"),
        (part_text(backends=""), "model.part:2: there must be from 1 to 256 backends, not 0"),
        (part_text(backends="a," * 257), "model.part:2: there must be from 1 to 256 backends"),
        (part_text("A=NPU"), ":7: 'NPU' is not one of the backends 'cpu,npu'\n  Did you mean npu"),
        (part_text("_=dsp"), "model.part:7: 'dsp' is not one of the backends"),
        (part_text("[OPNAME]", "a=dsp"), "model.part:8: 'dsp' is not one of the backends"),
        (CLEAN.encode("utf-16")[:-1], "model.part: the file is cut or is not valid UTF-16"),
        (CLEAN.encode() + "A=npu".encode("utf-16"), "text in a mix of encodings"),
        ("\n" * 200_001, "model.part: the file is over the limit of 200,000 lines"),
        ("#" * (16 * 2**20 + 1), "model.part: the file is over the limit of 16 MiB"),
    ],
    ids=range(15),
)
def test_a_bad_file_gets_one_message(conv_model, content, message):
    result = show(conv_model, content)
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 2


def test_any_file_that_we_accept_is_kept_and_can_be_mended_for_one():
    pieces = [*"[]=#;\\_, \t\r\n\n\ufeff\u00a0\x1a", "A", "npu", "=npu\n", "[OPCODE]", "[opname]"]
    chance = random.Random(5)
    accepted = 0
    for _ in range(4000):
        text = part_text("CONV_2D=npu", "a\\;b=cpu")
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(pieces) + text[at:]
        data = text.encode()
        try:
            ours = meaning(data)
        except OpselError:
            continue
        accepted += 1
        part = read_part(data, "p")
        assert part.rewritten({}) == data.removeprefix(b"\xef\xbb\xbf")
        assert read_as_one(repaired(part)) == ours
        assert not read_part(repaired(part), "p").needs_repair
    assert accepted > 400
