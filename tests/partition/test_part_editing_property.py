"""An edit changes only the rules that it names, or else it reports the line as a side effect.

The files are random, with all that makes an edit hard: repeated keys and sections, rules for
several overloads, a `_` in either section, rules that match nothing, and any line end.
"""

import random
import re
from collections import Counter

import pytest

from opsel.partition.editing import Edit
from opsel.partition.loading import planner_for
from opsel.partition.rules import Mode
from support import MODELS
from support.partition_reference import read_as_one

BACKENDS = ["a", "b", "c"]
MUL, SCALAR_MUL, ADD = "aten::mul.out", "aten::mul.Scalar_out", "aten::add.out"
NODES = ["embedding_0", "arange_1", "add_2"]
TARGETS = {"opcode": [MUL, SCALAR_MUL, ADD], "opname": NODES}
# What each key names in llama_fp32.pte, written out so that the test needs no resolver.
NAMED_BY = {
    "opcode": {
        **{name: {name} for name in TARGETS["opcode"]},
        "mul": {MUL, SCALAR_MUL},
        "aten::mul": {MUL, SCALAR_MUL},
        "mul.Tensor": {MUL},
        "add": {ADD},
        "typo": set(),
        "_": set(),
    },
    "opname": {**{name: {name} for name in NODES}, "typo": set(), "_": set()},
}


@pytest.fixture(scope="module")
def planner():
    made = planner_for(MODELS / "llama_fp32.pte", "m.part")
    for mode in Mode:
        assert made.targets(mode).names >= set(TARGETS[mode.value])
    return made


def random_file(chance):
    mode = chance.choice(list(TARGETS))
    lines = ["[partition]", "backends=a,b,c", f"default={chance.choice(BACKENDS)}"]
    lines.append(f"comply={mode}")
    for section in chance.choices(list(TARGETS), k=chance.randrange(5)):
        lines.append(f"[{section.upper()}]")
        for key in chance.choices([*NAMED_BY[section], "# note"], k=chance.randrange(6)):
            lines.append(f"{key}={chance.choice(BACKENDS)}")
    end = chance.choice(["\n", "\r\n"])
    return (end.join(lines) + chance.choice([end, ""])).encode()


def lines_of(data):
    """Return the section, the key and the value of each line that has an equals sign."""
    section, found = None, {}
    for number, line in enumerate(re.split(r"\r?\n", data.decode()), 1):
        if line.startswith("["):
            section = line.strip("[]").lower()
        elif line:
            found[number] = (section, *line.split("="))
    return found


def ruled(data, mode):
    """Return the backend that a rule gives each target in `mode`, were that mode active."""
    rules = read_as_one(re.sub(rb"comply=\w+", b"comply=" + mode.encode(), data))[3]
    backends = {}
    for key in sorted(rules, key=lambda key: key not in TARGETS[mode]):
        for name in NAMED_BY[mode][key]:
            backends.setdefault(name, rules[key])
    return backends


def random_edit(chance, data, edit):
    """Make an edit. Return its result, a test for the lines that it names, and the rules meant."""
    _, default, mode, _ = read_as_one(data)
    meant = {name: ruled(data, name) for name in TARGETS}
    backend, other = chance.sample(BACKENDS, 2)
    keys = chance.sample(TARGETS[mode], chance.randint(1, 2))
    action = chance.choice(["assign", "clear", "default", "mode", "rename", "move", "remove"])

    def names_chosen(section, key, value):
        return section == mode and set() < NAMED_BY[mode].get(key, set()) <= set(keys)

    if action == "assign":
        meant[mode] |= dict.fromkeys(keys, backend)
        return edit.assign(keys, backend), names_chosen, meant
    if action == "clear":
        result = edit.assign(keys, None)
        for key in keys:
            # Only a name that had a rule of its own may fall back on a broader one.
            fallback = ruled(result, mode).get(key)
            assert fallback is None or any(names_chosen(*line) for line in lines_of(data).values())
            meant[mode][key] = fallback
        meant[mode] = {key: value for key, value in meant[mode].items() if value}
        return result, names_chosen, meant
    if action == "default":
        result = edit.set_default(backend)
        assert read_as_one(result)[1] == backend
        has_own = (mode, "_") in {line[:2] for line in lines_of(data).values()}
        in_effect = (mode, "_") if has_own else ("partition", "default")
        return result, lambda *line: line[:2] == in_effect, meant
    if action == "mode":
        return edit.set_mode(chance.choice(list(Mode))), lambda *line: line[1] == "comply", meant
    if action == "remove" and backend != default:
        # It names no rule, so every rule that goes must be reported.
        return edit.remove_backend(backend), lambda *line: line[1] == "backends", None
    if action == "move" and backend != default:
        result = edit.remove_backend(backend, other)
    else:
        result, other = edit.rename_backend(backend, "new"), "new"
    for rules in meant.values():
        rules.update({key: other for key, value in rules.items() if value == backend})
    return result, lambda _, key, value: key == "backends" or value == backend, meant


def test_an_edit_changes_only_the_rules_that_it_names(planner):
    chance = random.Random(15)
    reported = 0
    for _ in range(1500):
        data = random_file(chance)
        edit = Edit(data, planner)
        result, is_named, meant = random_edit(chance, data, edit)
        side_effects = {effect.line for effect in edit.side_effects}
        reported += len(side_effects)
        before, after = lines_of(data), list(lines_of(result).values())
        untouched = [
            line
            for number, line in before.items()
            if number not in side_effects and not is_named(*line)
        ]
        remaining = iter(after)
        assert all(line in remaining for line in untouched), (data, result)
        gone = Counter(before.values()) - Counter(after)
        assert Counter(before[number] for number in side_effects) <= gone, (data, result)
        if meant:
            assert {mode: ruled(result, mode) for mode in TARGETS} == meant, (data, result)
    assert reported > 100


def test_mending_one_rule_changes_no_other(planner):
    chance = random.Random(17)
    mended = 0
    for _ in range(600):
        data = random_file(chance)
        mode, before = read_as_one(data)[2], lines_of(data)
        typos = [number for number, line in before.items() if line[:2] == (mode, "typo")]
        key = chance.choice([None, *TARGETS[mode]])
        if not typos or key in ruled(data, mode):
            continue
        edit, backend = Edit(data, planner), before[typos[0]][2]
        if key:
            result = edit.correct_rule(typos[0], "typo", key)
            before[typos[0]] = (mode, key, backend)
        else:
            result = edit.remove_rule(typos[0], "typo")
            del before[typos[0]]
        # A repeat of the key would come into effect, so it goes too, and is reported.
        assert [effect.line for effect in edit.side_effects] == typos[1:]
        kept = [line for number, line in before.items() if number not in typos[1:]]
        assert list(lines_of(result).values()) == kept, (data, result)
        mended += 1
    assert mended > 50


def test_a_change_of_mode_and_back_leaves_every_byte(planner):
    chance = random.Random(16)
    for _ in range(300):
        data = random_file(chance)
        mode = Mode(read_as_one(data)[2])
        [other] = set(Mode) - {mode}
        assert Edit(Edit(data, planner).set_mode(other), planner).set_mode(mode) == data
