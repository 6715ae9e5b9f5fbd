"""Symbols get short names that keep the function's own."""

import pytest

from opsel.binary.symbol_names import readable

NAMES = {
    "_ZN6ResultI6MethodE3getEv": "Result::get",
    "_ZN5torch8executor6native8relu_outERi.constprop.0": "torch::executor::native::relu_out",
    "_ZSt4sortIPiEvT_S1_": "std::sort",
    "_ZZN12_GLOBAL__N_14holdEvENKUlvE_clEv": "hold",
    "_ZN6MethodlsIiEEvT_": "Method::operator<<",
    "_ZNK6MethodclEv": "Method::operator()",
    "_Z4pickIiEPFfPvET_": "pick",
    "_ZdaPv": "operator delete[]",
    "_ZN6MethodD2Ev": "Method::~Method",
    "_ZTV6Method": "vtable of Method",
    "helper.isra.0": "helper",
    "_Zbroken": "_Zbroken",
}


@pytest.mark.parametrize("symbol", NAMES)
def test_a_symbol_keeps_its_name_without_parameters(symbol):
    assert readable(symbol) == NAMES[symbol]
