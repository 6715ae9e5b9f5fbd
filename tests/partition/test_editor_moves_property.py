"""Whatever the edit, the server reports each unselected node that moves, and each line it mends.

`test_editor_questions_browser.py` holds that the page then asks.
"""

import base64
import random
from collections import Counter

import pytest

from opsel.errors import OpselError
from opsel.partition.editor.workspace import Workspace
from opsel.partition.loading import planner_for
from support import MODELS
from support.partition_models import CONV_NET, write_model

LIBRARIES = ["portable", "optimized", "quantized"]


def random_file(chance, nodes):
    backends = chance.sample(LIBRARIES, chance.randint(2, 3))
    lines = ["[partition]", f"backends={','.join(backends)}", f"default={backends[0]}"]
    lines.append(f"comply={chance.choice(['opcode', 'opcode', 'opname'])}")
    for section, field in chance.choices([("OPCODE", "opcode"), ("OPNAME", "name")], k=3):
        keys = ["_", "typo", *(node[field] for node in nodes.values())]
        lines.append(f"[{section}]")
        for key in chance.choices(keys, k=chance.randrange(4)):
            comment = chance.choice(["", "", "", "  # why"])
            lines.append(f"{key}={chance.choice(backends)}{comment}")
    return "\n".join(lines).encode()


def random_request(chance, revision, nodes):
    backend, other = (chance.choice(revision["backends"]) for _ in range(2))
    selected = chance.sample(sorted(nodes), chance.randint(1, 2))
    line, text = chance.choice(list(enumerate(revision["text"].split("\n"), 1))[4:])
    rule = {"line": line, "key": text.partition("=")[0]}
    opcode, library = nodes[selected[0]]["opcode"], chance.choice(LIBRARIES)
    requests = [
        ("assign", {"backend": chance.choice([backend, None]), "selected": selected}),
        ("switchToNames", {"backend": chance.choice([backend, None]), "selected": selected}),
        ("switchToNames", {}),
        ("useLibrary", {"operator": opcode, "backend": library, "selected": selected}),
        ("correctRule", {**rule, "name": opcode}),
        ("removeRule", rule),
        ("addBackend", {"name": library}),
        ("renameBackend", {"backend": backend, "name": chance.choice([library, "npu"])}),
        ("removeBackend", {"backend": backend, "heir": chance.choice([other, None])}),
        ("setDefault", {"backend": backend}),
        ("setMode", {"mode": chance.choice(["opcode", "opname"])}),
        ("repair", {}),
    ]
    action, fields = chance.choice(requests)
    return {"action": action, "document": revision["document"], **fields}


def backends_shown(revision):
    return {
        (partition["subgraph"], index): partition["backend"]
        for partition in revision["partitions"]
        for index in partition["nodes"]
    }


def check(request, before, answer):
    """Return the number of unselected nodes that moved."""
    old, new = backends_shown(before), backends_shown(answer["revision"])
    followed = (request["backend"], request["name"]) if request["action"] == "renameBackend" else ()
    selected = request.get("selected", [])
    moved = {
        place: (old[place], new[place])
        for place in old
        if old[place] != new[place] and (old[place], new[place]) != followed
        if place not in selected
    }
    reported = {
        place: (move["source"], move["target"])
        for move in answer["moves"]
        for place in move["nodes"]
    }
    assert reported == moved
    if (request["action"], before["mode"]) == ("switchToNames", "opcode"):
        assert moved == {}
        assert answer["revision"]["default"] == before["default"]
        assert all(request["backend"] in (None, new[place]) for place in selected)
    if request["action"] in ("addBackend", "setMode", "repair"):
        lost = Counter(before["text"].split("\n")) - Counter(answer["revision"]["text"].split("\n"))
        lost -= Counter(effect["text"] for effect in answer["sideEffects"])
        assert all(text.startswith(("backends=", "comply=")) for text in lost)
    return len(moved)


@pytest.mark.parametrize("name", ["model.circle", "keyword_spotting_int8.pte", "multi_method.pte"])
def test_no_edit_moves_an_unselected_node_unreported(tmp_path, name):
    model = MODELS / name if name.endswith(".pte") else write_model(tmp_path / name, CONV_NET)
    workspace = Workspace(str(model), "m.part", planner_for(model, "m.part"))
    nodes = {
        (number, index): node
        for number, subgraph in enumerate(workspace.model()["subgraphs"])
        for index, node in enumerate(subgraph["nodes"])
    }
    chance, moving = random.Random(25), Counter()
    for _ in range(400):
        document = base64.b64encode(random_file(chance, nodes)).decode()
        before = workspace.review({"document": document, "draft": document})["revision"]
        request = random_request(chance, before, nodes)
        try:
            answer = workspace.edit(request)
        except OpselError:
            continue
        moving[request["action"]] += check(request, before, answer)
    assert len(moving) >= 10
    assert all(moving[action] for action in ("assign", "removeBackend", "setDefault", "setMode"))
