"""The types of an operator's schema, which decide how its kernel is declared and called.

    schema_types("add.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)")
        == "Tensor Scalar Tensor! -> Tensor!"

Only what changes the C++ signature is kept: a `SymInt[2]` is an `int[]`, and `!` marks what the
kernel writes.
"""

import re

from opsel.files.resources import shipped_json

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")  # approximate='none'
# Each type follows a bracket, a comma or the arrow: `, Tensor(a!)[] out` and `(int[2]? size`.
_TYPE = re.compile(r"(?:^|,)[\s(]*(\w+)(\([^()]*\))?((?:\?|\[\d*\])*)")
_LIST_DEFAULT = re.compile(r"=\s*\[[^\]]*\]")  # =[0, 1]
_SAME_AS = {"SymInt": "int"}


def schema_types(schema: str) -> str:
    """Return the types of a schema's arguments and results, or "" if it is no whole schema."""
    plain = _LIST_DEFAULT.sub("", _QUOTED.sub("", schema))
    arguments, arrow, results = plain.partition("(")[2].rpartition("->")
    return " ".join([*_types(arguments), arrow, *_types(results)]) if arrow else ""


def shipped_types(operator: str) -> str:
    """Return the types of an ATen operator or of one of ExecuTorch's own, or "" for any other."""
    types: str = shipped_json("executorch", "signatures")["types"].get(operator, "")
    return types


def _types(text: str) -> list[str]:
    return [
        _SAME_AS.get(base, base) + re.sub(r"\d", "", suffix) + "!" * ("!" in alias)
        for base, alias, suffix in _TYPE.findall(text)
    ]
