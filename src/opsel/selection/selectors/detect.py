"""Which kind of selector an argument is: one ordered, pure decision."""

import re
from enum import Enum, auto

from opsel.files.identify import MODEL_SUFFIXES

TRUE_WORDS = frozenset({"Y", "YES", "ON", "TRUE", "1"})
FALSE_WORDS = frozenset({"N", "NO", "OFF", "FALSE", "0"})
SOURCE_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".cxx", ".inc", ".s", ".asm")
_KNOWN_SUFFIXES = (
    *MODEL_SUFFIXES,
    *SOURCE_SUFFIXES,
    *(".yaml", ".yml", ".json", ".txt", ".ops", ".lst", ".csv", ".log", ".part"),
    *(".ptd", ".pt", ".pt2", ".pth", ".onnx", ".tflite", ".circle", ".zip", ".gz"),
    *(".bin", ".elf", ".axf", ".hex", ".so", ".a", ".dll", ".dylib", ".exe"),
)
_CLOSING_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019"}

# `ops = [`, `def rules(`, `et_operator_library(name =`, `{"aten::add.out",` or `['aten::add.out'`
_PYTHON_START = (
    r"""\w+(?:: ?[\w\[\], ]+)? *\+?= *(?:[\[({]|\w+\(|"[^"\n]*",)|def \w+\("""
    r"""|[\w.]*\(\s*(?:["'\[{)]|\w+ *=)|\{\s*(?:"[^"\n]*"|'[^'\n]*')\s*[,}]|\[\s*'"""
)


class Kind(Enum):
    """What an argument is, before any file is opened."""

    NOTHING = auto()
    EVERYTHING = auto()
    JSON = auto()
    ARGUMENT_FILE = auto()
    STDIN = auto()
    PATH = auto()
    MISSING_PATH = auto()
    NAMES = auto()


def detect(argument: str, *, exists: bool) -> Kind:
    """Return the kind of a command-line argument. The first rule that fits wins."""
    text = argument.strip()
    if not text or text.upper() in FALSE_WORDS:
        return Kind.NOTHING
    if text.upper() in TRUE_WORDS:
        return Kind.EVERYTHING
    if text[0] in "{[":
        return Kind.JSON
    if text[0] == "@":
        return Kind.ARGUMENT_FILE
    if text == "-":
        return Kind.STDIN
    if exists:
        return Kind.PATH
    return Kind.MISSING_PATH if looks_like_path(text) else Kind.NAMES


def looks_like_path(text: str) -> bool:
    """Tell whether `text` was meant as a path, so that a missing file is never a name."""
    # A backslash before white space continues a line; before a quote or `;` it escapes that.
    if re.search(r"""/|\\(?![\s"';\\]|$)""", text):
        return True
    if not text.lower().endswith(_KNOWN_SUFFIXES):
        return False
    last = re.split(r"[\s,;]", text)[-1]
    # aten.log and acme::gate.a are operators.
    return not ("::" in last or re.match(r"(torch\.ops\.)?aten\.", last))


def is_python(text: str) -> bool:
    """Tell whether `text` starts as Python or Buck code does, or is a set of strings."""
    return re.match(_PYTHON_START, re.sub(r"(?m)^[ \t]*#.*", "", text[:65536]).lstrip()) is not None


def unquoted(text: str) -> str:
    """Drop one pair of quotes that a shell or CMake left round the whole argument."""
    text = text.strip()
    closing = _CLOSING_QUOTES.get(text[:1])
    if closing is None or len(text) < 2 or text[-1] != closing:
        return text
    inner = text[1:-1].strip()
    return inner if closing not in inner or inner[0] in "{[" else text
