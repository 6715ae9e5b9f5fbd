"""Decides whether text is a device's log or a selector that somebody wrote."""

from __future__ import annotations

import re
from collections.abc import Callable

from opsel.errors import OpselError
from opsel.files import limits
from opsel.files.identify import TEXT_KINDS, FileKind, is_stored_selection, kind_of
from opsel.files.reading import Data
from opsel.files.text import is_binary
from opsel.selection.selection import Selection
from opsel.selection.selectors.context import Context

_TIME_OF_DAY = r"\d:\d\d:\d\d|\[ *\d+\.\d+\]|(?m:^#\d+ \d+\.\d+ )"
_FOREIGN_CODE = r"(?i)(?:error|failed|status)\W{1,3}0x[0-9a-f]"
_PLAIN_ERROR = r"(?m)^[EF] [\d:.]* ?\[?executorch:"
_ENTRY = r"(?m)^[ \t]*(?:- (?:op|func): |[\[{]\s*\"|\"?\w+::\w+\.\w+\"?: *[\[A-Z])"


def load_log_or(
    load_written: Callable[[], Selection], text: str, selector: str, context: Context
) -> Selection:
    """Load `text` as a log if it is one, and with `load_written` if it is not.

    A log cannot pass for a list, JSON or YAML, except where its prefix makes each line a comment
    or a key. So the usual selectors are read first, and never pay for the search of a log.
    """
    # This only spares a plain log the failed attempt.
    if re.search(_PLAIN_ERROR, text[:65536]) and (log := _load_log(text, selector, context)):
        return log
    note_count = len(context.notes)
    try:
        selection = load_written()
    except OpselError:
        del context.notes[note_count:]
        if log := _load_after_failure(text, selector, context):
            return log
        raise
    is_empty = not (selection.operators or selection.backends or selection.every_operator)
    if is_empty or _may_hide_errors(text, context):
        from opsel.logs.reader import has_errors, uncommented

        if not is_stored_selection(text) and (is_empty or has_errors(uncommented(text))):
            if log := _load_log(text, selector, context):
                return log
            if is_empty:
                _refuse_quiet_log(text, selector)
    return selection


def load_capture(
    data: Data, selector: str, context: Context, *, in_code: bool = False
) -> Selection | None:
    """Load a log that has line noise, markup or source code in it. None if it is no log."""
    from opsel.logs.reader import has_errors, is_capture

    if len(data) > limits.TEXT_BYTES:
        return None
    text = log_text(data)
    # Source code may quote an error in a comment or a string.
    quoted = r'(?s)/\*.*?(?:\*/|\Z)|(?<!\S)//[^\n]*|"[^"\n]*"|Error::\w+|0[xX]\w+'
    if is_binary(data) and not is_capture(text):
        return None
    if in_code and not has_errors(re.sub(quoted, " ", text)):
        return None
    return _load_log(text, selector, context)


def log_text(data: Data) -> str:
    """Return a log's text, without its NULs.

    The runtime logs ASCII, so this reads UTF-16 too, and a mix. Noise at the start of a serial
    capture would mislead a choice of encoding. Other noise stays, and ends the name that it is in.
    """
    text = str(bytes(data).replace(b"\0", b""), "utf-8", "surrogateescape")
    return re.sub("^[\ufeff\udcfe\udcff]+", "", text)


def is_log(data: Data) -> bool:
    """Tell whether a file is a device's log, and so cannot stand for a build."""
    from opsel.logs.reader import has_errors, has_runtime_lines, is_capture, uncommented

    kind = kind_of(data)
    if kind not in (*TEXT_KINDS, FileKind.RAW_BINARY) or len(data) > limits.TEXT_BYTES:
        return False
    text = log_text(data)
    if kind is FileKind.RAW_BINARY:
        return is_capture(text)
    body = uncommented(text).strip() or text
    return not is_stored_selection(text) and (has_runtime_lines(body) or has_errors(body))


def _load_log(text: str, selector: str, context: Context) -> Selection | None:
    from opsel.selection.selectors.log.errors import load_log

    return load_log(text, selector, context)


def _may_hide_errors(text: str, context: Context) -> bool:
    """Tell whether a list that was read whole can still have passed over a log's line."""
    return context.allow_unknown or re.search(r"#[\d#]|Error::", text) is not None


def _load_after_failure(text: str, selector: str, context: Context) -> Selection | None:
    from opsel.logs.reader import has_errors, uncommented

    if is_stored_selection(text):
        return None
    # JSON or YAML may quote a log in its comments, and then its own error stands.
    body = uncommented(text)
    if body != text and re.search(_ENTRY, body) and has_errors(text) and not has_errors(body):
        return None
    if log := _load_log(text, selector, context):
        return log
    _refuse_quiet_log(body, selector)
    return None


def _refuse_quiet_log(text: str, selector: str) -> None:
    from opsel.logs.reader import has_runtime_lines, uncommented

    body = uncommented(text)
    has_times = len(re.findall(_TIME_OF_DAY, body[:65536])) > 1
    if has_times or has_runtime_lines(body) or re.search(_FOREIGN_CODE, body[:65536]):
        raise OpselError(
            "this is a log, and it holds no error of ExecuTorch's",
            where=selector,
            hint="A release build logs nothing: configure with -DEXECUTORCH_ENABLE_LOGGING=ON, "
            "or select the model itself.",
        ) from None
