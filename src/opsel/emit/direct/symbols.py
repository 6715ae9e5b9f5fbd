"""The names that direct calls leave in a binary, from which `size` tells each operator's code."""

import re

# _ZN12_GLOBAL__N_135opsel_call3_aten_NS_add_DOT_out_ENDEj.constprop.0
_ROUTINE = re.compile(r"opsel_call\d+_(\w+?)_END")


def routine_name(number: int, operator: str) -> str:
    """Return, for example, `opsel_call3_aten_NS_add_DOT_out_END`."""
    spelt = operator.replace("::", "_NS_").replace(".", "_DOT_").replace("-", "_DASH_")
    return f"opsel_call{number}_{spelt.replace(':', '_')}_END"


def operator_called_by(symbol: str) -> str | None:
    """Return the operator of a symbol that `routine_name` named, whether or not it is mangled."""
    found = _ROUTINE.search(symbol)
    return found and found[1].replace("_NS_", "::").replace("_DOT_", ".").replace("_DASH_", "-")
