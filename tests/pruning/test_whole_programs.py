"""The header against traces of programs whose scalars, shapes and branches come at run time."""

import json
import random
import zipfile

import pytest

import opsel as library
from opsel import DType
from opsel.executorch.dtypes import REALS, dtype_names
from opsel.pruning.dtype_table import dtype_table
from support import DATA


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with zipfile.ZipFile(DATA / "whole-programs.zip") as archive:
        archive.extractall(folder)
    expected = json.loads((folder / "expected.json").read_text())
    assert len(expected) > 170
    return {
        folder / name: [tuple(switch.rsplit(" ", 1)) for switch in entry["switches"]]
        for name, entry in expected.items()
    }


def table(*selectors, **options):
    loaded = library.load(*selectors, **options)
    return dtype_table(loaded.selection, loaded.catalog)


def refused(found, switches):
    return [(tag, dtype) for tag, dtype in switches if DType[dtype] not in found.allowed(tag)]


def selector_for(path, form, scratch):
    if form == "model":
        return path
    loaded = library.load(path)
    if form == "stored":
        scratch.write_text(library.generate(loaded).files["selected_operators.yaml"])
        return scratch
    uses = loaded.selection.operators.items()
    if form == "kernel keys":
        return json.dumps({name: use.kernel_keys for name, use in uses})
    return json.dumps({name: dtype_names(use.dtypes) for name, use in uses if use.dtypes})


@pytest.mark.parametrize("form", ["model", "stored", "kernel keys", "dtype names"])
def test_no_traced_switch_is_refused(form, traces, tmp_path):
    for path, switches in traces.items():
        selector = selector_for(path, form, tmp_path / "stored.yaml")
        assert not refused(table(selector), switches), path.name


def test_nor_in_a_union(traces):
    generator = random.Random(5)
    for _ in range(60):
        group = generator.sample(sorted(traces), generator.choice([2, 3, 8]))
        found = table(*group)
        assert not [path.name for path in group if refused(found, traces[path])]


def test_the_header_stays_near_the_traces(traces):
    """These are short and often Half, so their ratio is above that of real models."""
    used = sum(map(len, traces.values()))
    granted = 0
    for path, switches in traces.items():
        found, taken = table(path), {DType[dtype] for _, dtype in switches}
        granted += sum(len(found.allowed(tag) & (REALS | taken)) for tag in dict(switches))
    print(f"{granted} allowed for {used} traced")
    assert used <= granted <= 1.3 * used


def test_a_selection_that_an_older_release_stored_gives_a_sound_header(traces):
    switches = next(found for path, found in traces.items() if path.name == "half_mask.pte")
    assert ("lt.Scalar_out", "Float") in switches
    assert not refused(table(DATA / "released/94c8917/half_mask.yaml"), switches)


def test_dropout_runs_with_its_operators_selected_by_name_for_float(traces):
    path = next(path for path in traces if path.name == "dropout.pte")
    assert ("native_dropout.out", "Bool") in traces[path]
    names = sorted(library.load(path).selection.operators)
    assert not refused(table(*names, dtypes="Float"), traces[path])
