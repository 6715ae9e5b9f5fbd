"""Turns a mangled C++ symbol into its qualified name, without parameters or template arguments.

A report needs no more than that, and so needs no `c++filt` for the program's target.
"""

from __future__ import annotations

import re

_SPECIAL = {"TV": "vtable of ", "TI": "typeinfo of ", "TS": "typeinfo of ", "GV": "guard of "}
_OPERATORS = {"nw": "new", "na": "new[]", "dl": "delete", "da": "delete[]", "cl": "()", "aS": "="}
_START = re.compile(r"_Z(T[VIS]|GV)?Z*L?(N[rVKRO]*)?(S[tabsiod])?")
_COMPONENT = re.compile(r"(?:B[0-9]cxx11)?L?([0-9]{1,4})")
_CLONE = re.compile(r"\.(?:isra|constprop|part|cold|lto_priv|llvm|localalias|__uniq)\b.*")
_LONGEST = 200


def readable(symbol: str) -> str:
    """Return `torch::executor::native::relu_out` for `_ZN5torch8executor6native8relu_outE...`.

    A lambda or a static variable gets the name of the function that holds it.
    """
    start = _START.match(symbol)
    if start is None:
        return _CLONE.sub("", symbol[:_LONGEST])
    special, nested, standard = start.groups()
    names = ["std"] if standard else []
    at = start.end()
    while len(names) < 16 and (component := _COMPONENT.match(symbol, at)):
        at = component.end() + int(component[1])
        names.append(symbol[component.end() : at])
        if not nested:
            break
    if nested or not names:
        names += _last_component(symbol[at : at + 2], names)
    visible = [name for name in names if not name.startswith("_GLOBAL__N")]
    return (_SPECIAL.get(special, "") + "::".join(visible) if visible else symbol)[:_LONGEST]


def without_parameters(demangled: str) -> str:
    """Return `std::sort` for `void std::sort<int*>(int*, int*)`, as a linker map gives it."""
    name = demangled[:_LONGEST].replace("(anonymous namespace)::", "")
    if name.startswith("operator "):
        return name.partition("(")[0]
    return re.split("[<(]", name)[0].rpartition(" ")[2] or name


def _last_component(code: str, names: list[str]) -> list[str]:
    if code in _OPERATORS:
        return [f"operator {_OPERATORS[code]}"]
    if names and code[1:].isdigit() and code[0] in "CD":
        return [("~" if code[0] == "D" else "") + names[-1]]
    return []
