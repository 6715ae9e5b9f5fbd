import json

import pytest

from opsel.errors import OpselError
from opsel.partition.loading import read_graph
from opsel.partition.pte_graph import pte_graph
from opsel.pte.model import Instruction, InstructionKind, Method, Model, TensorList
from support import MODELS


def wiring(name, method=0):
    subgraph = read_graph(MODELS / name).subgraphs[method]
    return {node.name: [subgraph.tensors[at].name for at in node.inputs] for node in subgraph.nodes}


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.pte")), ids=lambda path: path.stem)
def test_every_model_is_one_piece_with_executorch_s_operators(path):
    expected = json.loads((MODELS / "expected.json").read_text(encoding="utf-8"))[path.name]
    graph = read_graph(path)
    nodes = [node for subgraph in graph.subgraphs for node in subgraph.nodes]
    assert {node.opcode for node in nodes if not node.delegate} == set(expected["operators"])
    assert {node.opcode for node in nodes if node.delegate} == set(expected["backends"])
    assert len({node.name for node in nodes}) == len(nodes)
    for subgraph in graph.subgraphs:
        read = {at for node in subgraph.nodes for at in node.inputs}.union(subgraph.outputs)
        unread = [node.name for node in subgraph.nodes if read.isdisjoint(node.outputs)]
        # Only a jump reads a condition.
        assert unread == (["gt_1"] if path.stem == "control_flow" else [])
        assert all(read.issuperset(node.outputs) for node in subgraph.nodes if node.delegate)
        assert not [tensor for tensor in subgraph.tensors if "state_" in tensor.name]


def test_an_out_argument_is_no_input():
    assert wiring("add.pte") == {"add_0": ["input_0", "input_1"]}


def test_a_view_without_an_instruction_leads_to_its_base():
    assert "mean_8" in wiring("keyword_spotting.pte")["addmm_10"]


def test_computed_sizes_are_edges():
    assert wiring("dynamic_shapes.pte")["et_view_2"] == ["input_0", "mul_1"]


def test_the_result_of_a_branch_comes_from_both_sides():
    subgraph = read_graph(MODELS / "control_flow.pte").subgraphs[0]
    assert [subgraph.tensors[at].name for at in subgraph.outputs] == ["sin_3", "cos_6"]


def test_a_bundle_has_its_program_s_graph():
    assert wiring("add_mul.bpte") == wiring("add_mul.pte")


def test_one_long_list_passed_again_and_again_is_refused():
    call = Instruction(InstructionKind.KERNEL, "aten::cat.out", (1, 0))
    method = Method("forward", (0, TensorList((0,) * 50_000)), (), (), (call,) * 50, (), ())
    with pytest.raises(OpselError, match="over the limit of 2,000,000 arguments"):
        pte_graph(Model((method,)))


def test_a_node_has_the_shape_of_the_view_that_it_reads():
    subgraph = read_graph(MODELS / "keyword_spotting.pte").subgraphs[0]
    (node,) = (node for node in subgraph.nodes if node.name == "addmm_10")
    assert node.input_shapes[1] == subgraph.tensors[node.inputs[1]].shape[:2]
    assert len(subgraph.tensors[node.inputs[1]].shape) == 4
