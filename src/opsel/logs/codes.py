"""Finds the bare error codes that an application prints, such as `load_method: 0x14`."""

import re
from collections.abc import Iterator

from opsel.logs.errors import ErrorCode

# A log can be long, so each pattern starts with its rarest part, and the words are checked after.
_HEX = r"0[xX]0{0,8}(?:\d\n?)?\d(?![\w.])"
# `error 20`, but not `20 ms`, `20%` or `20:15`
_DECIMAL = r"[ :=(#]([1-5]\d)(?![\w%]|[.:,-]\d| (?:ms|us|bytes|of)\b)"
_NAMED = (r"(OperatorMissing)\b", r"Error(?:::|\.|: ?)([A-Z]\w+)")
_FAILURE = re.compile(
    r"fail|(?<!int)err|status|code|result|return|abort|could not|cannot|\b(?:rc|ret|res)\b"
)
_RUNTIME = re.compile(
    r"executorch|method|forward|program|module|model|load|execut|infer|\brun|\bpte"
)
_BEFORE_DECIMAL = re.compile(
    r"(?:err(?:or)?|status|code|failed|result|returned|\brc|\bret)[ :=(#]{1,3}\Z"
)
# `make: *** [run] Error 20` or `exit code 20`
_OF_ANOTHER_PROGRAM = r"\*\*\* \[|exit(?:ed)?(?: with)? (?:code|status)|errno|signal"
# `at 0x20` or `output[3] = 0x12`
_NO_CODE = r"(?:@|\b(?:at|id)|addr\w*|size|offset|value|input|output|class|index)[\W\d]*$"
_CONTEXT = 80


def parse_code(text: str) -> ErrorCode | None:
    """Return the code that `0x14` or `20` stands for, or None if ExecuTorch has no such code."""
    digits = text.replace("\n", "")
    try:
        return ErrorCode(int(digits, 16 if digits[:2].lower() == "0x" else 10))
    except ValueError:
        return None


def bare_codes(text: str) -> Iterator[tuple[int, int, ErrorCode]]:
    """Yield the start and the end of each code that the words before it mark as an error."""
    if re.fullmatch(r"\d\d", text) and (code := parse_code(text)):
        yield 0, len(text), code
    for match in re.finditer(_HEX, text):
        if (code := parse_code(match[0])) and _is_hex_error(text, match, code):
            yield match.start(), match.end(), code
    for match in re.finditer(_DECIMAL, text):
        code, before = parse_code(match[1]), _before(text, match.start(1))
        if code and code >= ErrorCode.NotSupported and _is_decimal_error(before):
            yield match.start(1), match.end(), code
    named = {match.end(): match for words in _NAMED for match in re.finditer(words, text)}
    for match in named.values():
        if code := ErrorCode.__members__.get(match[1]):
            yield match.start(), match.end(), code


def _is_decimal_error(before: str) -> bool:
    return bool(_BEFORE_DECIMAL.search(before[-12:])) and not re.search(_OF_ANOTHER_PROGRAM, before)


def _is_hex_error(text: str, match: re.Match[str], code: ErrorCode) -> bool:
    """Judge `load_method failed: 0x14` and `status 0x14`, but not `sample 3 value 0x14`."""
    if match[0] == text:
        return True
    # A terminal may have wrapped the line just before the code.
    before = _before(text, match.start()) or _before(text, max(0, match.start() - 1)) + " "
    if before[-1].isalnum() or re.search(_NO_CODE, before):
        return False
    if _FAILURE.search(before) and _RUNTIME.search(before):
        return True
    # Every driver logs small numbers, so those need both kinds of word.
    last = " ".join(before.split()[-2:])
    return code >= ErrorCode.NotSupported and bool(_FAILURE.search(last) or _RUNTIME.search(last))


def _before(text: str, offset: int) -> str:
    """Return what precedes `offset` on its line, in lower case."""
    return text[max(0, offset - _CONTEXT) : offset].rpartition("\n")[2].lower()
