"""The table of XNNPACK's configurations, against what the real library asked for.

`traces.json` has small exported models, each with the configurations that ExecuTorch 1.4.1's
unpruned XNNPACK asked for on x86-64 with AVX2, and under QEMU as cortex-a53, cortex-a76 and max.
"""

import json

from opsel.pruning.delegates.xnnpack_table import config_tables
from support.delegates import XNNPACK

TRACES = json.loads((XNNPACK / "traces.json").read_text())
[TABLE] = [table for table in config_tables() if "1.4.1" in table.trees]


def test_no_run_asked_for_what_the_table_leaves_out():
    assert len({config for trace in TRACES.values() for config in trace["asked"]}) > 90
    for name, trace in TRACES.items():
        assert set(trace["asked"]) <= TABLE.needed(trace["nodes"]), name


def test_a_float_model_keeps_no_other_datatype_and_no_reference_kernel():
    needed = TABLE.needed(TRACES["mobilenet_v2_xnnpack"]["nodes"])
    assert {name.split("_")[0] for name in needed if name[0] != "x"} == {"f32", "pf32", "transpose"}


def test_what_only_kleidiai_provides_stays():
    assert "qp8_f32_qc8w_gemm" in TABLE.needed(TRACES["mlp_dynamic_int8"]["nodes"])
    assert "pqs8_qc8w_gemm" in TABLE.needed(TRACES["cnn_int8"]["nodes"])


def test_what_the_table_does_not_know_stays():
    assert TABLE.needed({"ApproxGelu": ["fp32"]}) == set(TABLE.configs)
    assert {"f16_gemm", "qs8_qc8w_gemm"} <= TABLE.needed({"FullyConnected": ["bf16"]})
