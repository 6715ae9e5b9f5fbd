import csv
import random
import re

import pytest

from opsel.partition.cycles import cycles
from opsel.partition.graph import GraphTensor, Node, Subgraph
from opsel.partition.grouping import group_nodes
from support import need_shared
from support.partition_models import Net, Op, schema, shown, write_model
from support.partition_reference import group_as_one


def random_net(chance):
    tensors, ops = ["x", "w", "constant"], []
    for at in range(chance.randint(1, 12)):
        inputs = chance.choices(tensors[-chance.choice([3, 20]) :], k=chance.randint(1, 3))
        ops.append(Op("ADD", inputs, [f"t{at}", f"t{at}:1"][: chance.choice([1, 1, 2])]))
        tensors += ops[-1].outputs
    return Net(["x", "w"], ops, [tensors[-1], chance.choice(tensors[3:])]), tensors


def as_subgraph(net, names):
    def indices(tensors):
        return tuple(map(names.index, tensors))

    nodes = [Node(op.outputs[0], "ADD", indices(op.inputs), indices(op.outputs)) for op in net.ops]
    tensors = tuple(GraphTensor(name, "FLOAT32", ()) for name in names)
    return Subgraph("main", tensors, tuple(nodes), indices(net.inputs), indices(net.outputs))


@pytest.mark.slow
def test_one_pass_gives_what_one_s_restarting_search_gives():
    chance = random.Random(5)
    for _ in range(3000):
        net, names = random_net(chance)
        if chance.random() < 0.2:
            chance.shuffle(net.ops)
        weights = chance.choice([(8, 1, 0), (1, 8, 0), (1, 1, 1)])
        backends = chance.choices(["cpu", "npu", "dsp"], weights, k=len(net.ops))
        ours = [
            (
                list(group.nodes),
                [names[at] for at in group.inputs],
                [names[at] for at in group.outputs],
            )
            for group in group_nodes(as_subgraph(net, names), backends, "cpu")
        ]
        theirs = group_as_one(net, backends, "cpu")
        assert ours == [(group.nodes, group.inputs, group.outputs) for group in theirs]


def test_cycles_are_the_sets_that_reach_each_other():
    chance = random.Random(5)
    for _ in range(300):
        sources = [chance.sample(range(8), chance.randint(0, 2)) for _ in range(8)]
        reach = [set(direct) for direct in sources]
        for _ in sources:
            reach = [reached.union(*(reach[other] for other in reached)) for reached in reach]
        mutual = {
            tuple(other for other in sorted(reach[start]) if start in reach[other])
            for start in range(8)
        }
        assert cycles(sources) == sorted(list(members) for members in mutual if len(members) > 1)


def test_depth_is_no_limit():
    count = 5000
    nodes = tuple(Node("n", "ABS", (at,), (at + 1,)) for at in range(count))
    [group] = group_nodes(Subgraph("main", (), nodes, (0,), (count,)), ["cpu"] * count, "cpu")
    assert group.nodes == tuple(range(count))
    assert cycles([[(at + 1) % count] for at in range(count)]) == [list(range(count))]


def parse_recipe(text):
    """Parse Protobuf's text format into nested dicts of lists."""
    stack = [{}]
    tokens = r'#.*|(\w+):?\s*\{|(\})|(\w+):\s*(?:"([^"]*)"|(\S+))'
    for opened, closed, key, string, word in re.findall(tokens, text):
        if opened:
            stack[-1].setdefault(opened, []).append({})
            stack.append(stack[-1][opened][-1])
        elif closed:
            stack.pop()
        elif key:
            stack[-1].setdefault(key, []).append(string or word)
    return stack[0]


def recipe_net(recipe):
    opcodes = {name.replace("_", ""): name for name in vars(schema("BuiltinOperator"))}
    ops = [
        Op(
            opcodes[operation["type"][0].upper()],
            [name or None for name in operation["input"]],
            operation["output"],
        )
        for operation in recipe["operation"]
    ]
    return Net(recipe["input"], ops, recipe["output"])


def test_one_s_own_cases_give_the_simulated_counts(tmp_path):
    folder = need_shared("partition")
    lines = (folder / "cases.tsv").read_text(encoding="utf-8").splitlines()
    cases = list(csv.DictReader(lines, delimiter="\t"))
    assert len(cases) == 21
    counts = {}
    for case in cases:
        recipe = parse_recipe((folder / f"recipes/{case['recipe']}.recipe").read_text("utf-8"))
        nets = map(recipe_net, [recipe, *recipe.get("graph", [])])
        model = write_model(tmp_path / "m.circle", *nets)
        report = shown(model, (folder / f"parts/{case['part']}.part").read_bytes())
        counts[case["part"]] = len(report["partitions"])
    assert counts == {case["part"]: int(case["simulated_count"]) for case in cases}
