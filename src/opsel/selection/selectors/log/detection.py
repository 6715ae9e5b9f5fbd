"""Decides whether text is a device's log or a selector that somebody wrote."""

import re
from collections.abc import Callable

from opsel.errors import Note, OpselError
from opsel.files import limits
from opsel.files.identify import TEXT_KINDS, FileKind, is_stored_selection, kind_of
from opsel.files.reading import Data
from opsel.files.structured import YamlSyntaxError
from opsel.logs.reader import has_errors, is_capture, looks_logged, uncommented
from opsel.logs.text import log_text
from opsel.selection.selection import Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.log.errors import load_log
from opsel.selection.selectors.names import load_names

# `- op: add.out`, `["aten::add.out"` or `aten::add.out: [Float]`
_ENTRY = r"(?m)^[ \t]*(?:- (?:op|func): |[\[{]\s*\"|\"?\w+::\w+\.\w+\"?: *[\[A-Z])"
# A line with two plain words in a row, such as `Loading model: ok`
_SENTENCE = r"(?m)^.{0,200}?(?<!\S)[A-Za-z]+ [A-Za-z]+\b(?![.:]\S)"
# `RuntimeError: Missing out variants: {'aten::a', 'acme::b'}`, with any traceback above it
_EXPORT_ERROR = (
    r"(?m)^(?:Traceback .*\n(?: .*\n)*)?(?:\w+Error: )?Missing out variants: \{([^{}]*)\}"
)
# What may quote an error in C++: a comment, a string, `Error::NotFound` or `0x14`
_QUOTED_IN_CODE = r'(?s)/\*.*?(?:\*/|\Z)|(?<!\S)//[^\n]*|"[^"\n]*"|Error::\w+|0[xX]\w+'


def load_log_or(
    load_written: Callable[[], Selection], text: str, selector: str, context: Context
) -> Selection:
    """Load `text` as a log if it is one, and with `load_written` if it is not.

    An error after a `#` is a comment of a list, unless the rest is no list: a log may have `#` as
    its prefix.
    """
    if is_stored_selection(text):
        return load_written()
    if re.search(_EXPORT_ERROR, text) and not has_errors(text):
        cause = "the export failed for lack of these out variants, which Python must register too"
        context.notes.append(Note(f"{selector}: {cause}", warning=True))
        return load_names(re.sub(_EXPORT_ERROR, r"\1", text), selector, context, in_file=True)
    body, note_count = uncommented(text), len(context.notes)
    if has_errors(body) and (log := load_log(text, selector, context)):
        return log
    failure, selection = None, Selection()
    try:
        selection = load_written()
    except OpselError as error:
        if re.search(_ENTRY, body) and not looks_logged(body):
            raise
        failure = error
    if any(selection):
        return selection
    del context.notes[note_count:]
    if log := load_log(text, selector, context):
        return log
    # Sentences, a traceback or a .log file that fail as YAML were not meant as YAML.
    is_prose = len(re.findall(_SENTENCE, body)) * 2 > body.strip().count("\n")
    is_output = is_prose or selector.lower().endswith(".log") or "Traceback (most" in body
    if looks_logged(body) or (is_output and isinstance(failure, YamlSyntaxError)):
        raise OpselError(
            "this is a log, and it holds no error of ExecuTorch's",
            where=selector,
            hint="Pass the log of a run that failed, or the model itself. If the runtime printed "
            "nothing, configure it with -DEXECUTORCH_ENABLE_LOGGING=ON.",
        )
    if failure:
        raise failure
    return selection


def is_log(data: Data) -> bool:
    """Tell whether a file is a device's log, even with line noise, markup or source code in it."""
    kind = kind_of(data)
    if kind not in (*TEXT_KINDS, FileKind.RAW_BINARY) or len(data) > limits.TEXT_BYTES:
        return False
    text = log_text(data)
    if kind is FileKind.RAW_BINARY:
        return is_capture(text)
    if kind is FileKind.SOURCE:
        return has_errors(re.sub(_QUOTED_IN_CODE, " ", text))
    body = uncommented(text).strip() or text
    return not is_stored_selection(text) and (looks_logged(body) or has_errors(body))
