"""Turns a C++ symbol into a short name for a report."""

import re
import sys

# `.isra.0` in `helper.isra.0`, which GCC adds to a function's copy.
_CLONE = re.compile(r"\.(?:isra|constprop|part|cold|lto_priv|llvm|localalias|__uniq)\b.*")
# `vtable for ` in `vtable for Method`.
_KIND = re.compile(r"(vtable|typeinfo|guard)[a-z ]* for ")
# The parentheses in `float (*pick<int>(int))(void*)` and `decltype(auto) pick()`.
_IN_RETURN_TYPE = re.compile(r" \([*&](?=\w)|decltype\(auto\)")
# A bracket, or a name that may hold one, such as `operator<<` or `operator new[]`.
_TOKEN = re.compile(r"\boperator(?:\(\)| new| delete|<=>|<<(?!\w)=?|>>=?|->|[<>]=?)|[<>( ]")
_LONGEST = 200


def readable(symbol: str) -> str:
    """Return `torch::executor::native::relu_out` for `_ZN5torch8executor6native8relu_outE...`."""
    name = _CLONE.sub("", symbol)
    try:
        return without_parameters(_demangled(name)) if name[:2] == "_Z" else name[:_LONGEST]
    except ValueError:
        return name[:_LONGEST]


def _demangled(name: str) -> str:
    """LLVM's demangler reads more names, but it has no release for Python 3.10."""
    if sys.version_info >= (3, 11):
        from pycxxfilt import demangle

        return demangle(name) or name
    from multi_demangle import DemangleOptions, demangle_symbol

    text = demangle_symbol(name, DemangleOptions(return_type=False, parameters=True))
    text = text.replace("<< <", "<<<").replace("_GLOBAL__N_1::", "")
    return re.sub(r"^\{vtable\((.*)\)\}$", r"vtable for \1", text)


def without_parameters(demangled: str) -> str:
    """Return `Result::get` for `Method& Result<Method>::get(int)`.

    A lambda or a static variable gets the name of the function that holds it.
    """
    text = demangled.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", "")
    text = _IN_RETURN_TYPE.sub(" ", text)
    kind = _KIND.match(text)
    name, depth, at = "", 0, kind.end() if kind else 0
    for token in _TOKEN.finditer(text, at):
        name += "" if depth else text[at : token.start()]
        at, depth = token.end(), max(0, depth + {"<": 1, ">": -1}.get(token[0], 0))
        if not depth and token[0] == "(":
            break
        if not depth and token[0] != ">":
            # What comes before a space is the return type.
            name = "" if token[0] == " " else name + token[0]
    else:
        name += text[at:]
    return ((f"{kind[1]} of " if kind else "") + (name or text))[:_LONGEST]
