"""Finds the dtypes that a piece of C++ names, and so may pass to a switch."""

import re
from collections.abc import Iterable, Sequence, Set
from itertools import compress
from typing import NamedTuple

from opsel.executorch.dtypes import DType

# In these, `Half` and `Double` are C++ types or the tags of values, and not dtypes.
_OTHER_SCOPES = frozenset(
    {"aten", "exec_aten", "executor", "etensor", "runtime", "native", "c10", "at", "Tag"}
)
_C_TYPES = {
    "bool": DType.Bool,
    "float": DType.Float,
    "double": DType.Double,
    "uint8_t": DType.Byte,
    "int8_t": DType.Char,
    "int16_t": DType.Short,
    "int32_t": DType.Int,
    "int": DType.Int,
    "int64_t": DType.Long,
    "uint16_t": DType.UInt16,
    "Half": DType.Half,
    "BFloat16": DType.BFloat16,
}
_NAMES = "|".join(DType.__members__)
_DTYPE_WORDS = frozenset(
    {
        "ScalarType",
        "CppTypeToScalarType",
        *DType.__members__,
        *(f"k{dtype.name}" for dtype in DType),
    }
)
_CONTEXT_TOKENS = 24
_SCOPES = r"(?:(?:\w+ )?:: ){0,8}"
# The code is matched as its tokens, with one space between them.
# Matches `ScalarType :: Float` and `kFloat`.
_ENUMERATOR = re.compile(rf"(?:(\w+) :: |\bk)({_NAMES})\b")
_BARE_ENUMERATOR = re.compile(rf"()\b({_NAMES})\b")
_FROM_C_TYPE = re.compile(rf"\bCppTypeToScalarType < {_SCOPES}([^>;]{{1,2000}}?)(?: [>;]|$)")
# Matches `static_cast < ScalarType >`, `( ScalarType ) code` and `ScalarType :: dtype`.
_COMPUTED = re.compile(
    rf"_cast < {_SCOPES}ScalarType >|\( {_SCOPES}ScalarType \) [\w(]|\bScalarType [({{] [^)}}]"
    rf"|\bScalarType :: (?!(?:{_NAMES}|Undefined|NumOptions)\b)\w+"
)
# Matches the text before the dtype in `== ScalarType :: Half` and `case ScalarType :: Half`.
_ONLY_TESTED = re.compile(
    r"(?:==|!=|\bcase|\bScalarTypeToCppType <) (?:::\ )?(?:(?!return )\w+ :: ){0,8}$"
)
_TENSOR_PARAMETER = re.compile(r"\bTensor(?:List| >){0,2} (?:& )?(\w+)")
_FIXED_BY_WORD = {
    **dict.fromkeys(("index", "indices", "idx", "ids"), (DType.Int, DType.Long)),
    **dict.fromkeys(("mask", "condition", "cond"), (DType.Bool,)),
}
_ENDS_AN_ALIAS = re.compile(r"ScalarType(?:[ \t]+\w+)?[ \t]*(?:;|\r?\n)")
_ALIAS = re.compile(  # Matches `using ST = executorch::aten::ScalarType;`.
    r"(?:using|define) +(\w+)[ =]+[\w:]*\bScalarType\s*;?$|typedef [\w: ]*ScalarType +(\w+)"
)
_SWITCH_ALIAS = re.compile(r", (\w+) , \[ [&=\]]")


class NamedDtypes(NamedTuple):
    constants: frozenset[DType]
    unresolved: str | None
    """The first expression that gives a dtype which opsel cannot work out."""


def named_dtypes(tokens: Sequence[str], aliases: Set[str], *, using_enum: bool) -> NamedDtypes:
    """Return the dtypes that the code uses as values, and does not merely compare with.

    `aliases` are other names of `ScalarType`. `using_enum` says that the file may name a dtype
    without its scope.
    """
    if aliases and not aliases.isdisjoint(tokens):
        tokens = ["ScalarType" if token in aliases else token for token in tokens]
    code = _around_dtype_words(tokens)
    found = {
        DType[match[2]]
        for match in (_BARE_ENUMERATOR if using_enum else _ENUMERATOR).finditer(code)
        if match[1] not in _OTHER_SCOPES and _is_value(code, match)
    }
    unresolved = [match for match in _COMPUTED.finditer(code) if _is_value(code, match)]
    for match in _FROM_C_TYPE.finditer(code):
        if match[1] in _C_TYPES:
            found.add(_C_TYPES[match[1]])
        # The type that a switch has just chosen is one that the header already allows.
        elif match[1] not in _SWITCH_ALIAS.findall(" ".join(tokens)) and _is_value(code, match):
            unresolved.append(match)
    expression = unresolved[0][0].replace(" ", "").lstrip("_") if unresolved else None
    return NamedDtypes(frozenset(found), expression)


def scalar_type_aliases(texts: Iterable[str]) -> frozenset[str]:
    """Return the names that `using`, `typedef` or `#define` give to `ScalarType` in any file."""
    lines = (
        text[text.rfind("\n", 0, match.start()) + 1 : match.end()]
        for text in texts
        for match in _ENDS_AN_ALIAS.finditer(text)
    )
    matches = filter(None, map(_ALIAS.search, lines))
    return frozenset(match[match.lastindex or 0] for match in matches) - {"ScalarType"}


def fixed_by_signature(signature: Sequence[str]) -> frozenset[DType]:
    """Return the dtypes of the tensor parameters whose names say that they are indices or masks."""
    names = _TENSOR_PARAMETER.findall(" ".join(signature))
    words = (word for name in names for word in name.lower().split("_"))
    return frozenset(dtype for word in words for dtype in _FIXED_BY_WORD.get(word, ()))


def _around_dtype_words(tokens: Sequence[str]) -> str:
    """Return the code near each word that the patterns look for. The rest would only cost time."""
    spans: list[list[int]] = []
    for at in compress(range(len(tokens)), map(_DTYPE_WORDS.__contains__, tokens)):
        following = tokens[at + 1 : at + 2]
        # `ScalarType name` declares a variable.
        if tokens[at] == "ScalarType" and following and following[0].isidentifier():
            continue
        if spans and at - _CONTEXT_TOKENS <= spans[-1][1]:
            spans[-1][1] = at + _CONTEXT_TOKENS
        else:
            spans.append([max(0, at - _CONTEXT_TOKENS), at + _CONTEXT_TOKENS])
    near = ([token for token in tokens[start:end] if token[0] != '"'] for start, end in spans)
    return " ; ".join(map(" ".join, near))


def _is_value(code: str, match: re.Match[str]) -> bool:
    before = code[max(0, match.start() - 200) : match.start()]
    return not (_ONLY_TESTED.search(before) or code.startswith((" ==", " !="), match.end()))
