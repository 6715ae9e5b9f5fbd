import zipfile

import pytest

from opsel.opsets.coverage.calls import methods_of
from opsel.pte.call_sites import call_sites, shapes_text
from opsel.pte.flow import Flow, computed_scalars, reads_and_writes
from opsel.pte.model import Instruction, InstructionKind, Method
from opsel.pte.reader import read_model
from support import MODELS

DATA = MODELS.parent
COPY_INDEX = "executorch_prim::et_copy_index.tensor"


def zipped(name):
    with zipfile.ZipFile(DATA / "whole-programs.zip") as archive:
        return read_model(memoryview(archive.read(name)), name)


def position_of(method, name):
    return next(at for at, call in enumerate(method.instructions) if call.name == name)


def test_a_kernel_with_no_known_schema_does_not_read_its_results():
    model = read_model(memoryview((DATA / "faults/cummin.pte").read_bytes()), "cummin.pte")
    (owner,) = methods_of([("cummin.pte", model)])
    at = position_of(owner.method, "aten::cummin.out")
    assert owner.graph.inputs[at] == list(owner.method.inputs)
    assert [owner.graph.tensor(index).dtype.name for index in owner.graph.results[at]] == [
        "Float",
        "Long",
    ]


def test_a_loop_writes_its_accumulator_and_not_its_counter():
    model = zipped("map_f32.pte")
    method = model.methods[0]
    at = position_of(method, COPY_INDEX)
    accumulator, _, counter = method.instructions[at].args
    flow = Flow(method)
    assert flow.writes[at] == [accumulator]
    assert flow.writer(counter) is None
    assert counter in computed_scalars(method)
    (site,) = call_sites(model, COPY_INDEX)
    assert shapes_text(site) == "Float[<=4,3], Float[3] -> Float[<=4,3]"


def test_trailing_underscores_do_not_make_an_out_variant_read_its_result():
    call = Instruction(InstructionKind.KERNEL, "aten::__rshift__.Scalar_out", (0, 1, 2, 2))
    method = Method("forward", (1, 1, 1), (), (), (call,), (call.name,), ())
    assert reads_and_writes(method, call) == ([0, 1], [2])


@pytest.mark.parametrize("name", ["aten::relu_", "executorch_prim::neg.Scalar"])
def test_a_kernel_that_works_in_place_reads_what_it_writes(name):
    call = Instruction(InstructionKind.KERNEL, name, (0, 0))
    method = Method("forward", (1,), (), (), (call,), (name,), ())
    assert reads_and_writes(method, call) == ([0], [0])


def test_a_view_keeps_its_own_shape_and_leads_to_its_base():
    path = MODELS / "keyword_spotting.pte"
    method = read_model(memoryview(path.read_bytes()), path.name).methods[0]
    flow = Flow(method)
    view = flow.reads[position_of(method, "aten::addmm.out")][1]
    assert method.instructions[flow.writer(flow.base(view))].name == "aten::mean.out"
    assert (len(flow.tensor(view).shape), len(flow.tensor(flow.base(view)).shape)) == (2, 4)
