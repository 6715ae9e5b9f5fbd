"""A file or stdin as a selector: hands its content to the loader of its kind."""

import re
from contextlib import suppress
from typing import Any

from opsel.errors import OpselError, quoted
from opsel.files import c_array
from opsel.files.identify import FileKind, is_stored_selection, kind_of, not_a_program
from opsel.files.reading import Data
from opsel.files.text import check_size, decode, detect_encoding, not_text
from opsel.logs.text import log_text
from opsel.selection.selection import Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import FALSE_WORDS, TRUE_WORDS, is_python

# `- aten::add.out`, `aten::add.out: [Float]`, `---` or an opening bracket
_YAML_LINE = r"(?m)^[ \t]*(?:-(?:[ \t]|$)|---|%YAML|[\[{])|^[^#\n]*[^:#\n]:(?:\s|$)"
# A model has other control characters than NUL.
_TEXT_WITH_NULS = rb"(?:[\t-\xff]{4}|\xff\xfe)[\0\t\n\r -\xff]*"
_NOT_SELECTORS = {
    FileKind.MARKUP: "If it came from a download, the download failed.",
    FileKind.PART_FILE: "Pass it to --partition.",
}


def load_content(data: Data, selector: str, context: Context, path: str = "") -> Selection:
    """Load a file's bytes. `path` locates the files that it refers to, and is "" for stdin."""
    kind = kind_of(data, selector)
    if kind is FileKind.TEXT:
        return _load_text(data, selector, context)
    try:
        return _load_models(data, kind, selector, context, path)
    except OpselError:
        from opsel.selection.selectors.log.detection import is_log
        from opsel.selection.selectors.log.errors import load_log

        # Line noise looks like binary data, and a build's log quotes source code.
        if is_log(data) and (log := load_log(log_text(data), selector, context)):
            return log
        raise


def _load_models(
    data: Data, kind: FileKind, selector: str, context: Context, path: str
) -> Selection:
    if kind in _NOT_SELECTORS:
        message = f"this is {kind.value}, not a selector"
        raise OpselError(message, where=selector, hint=_NOT_SELECTORS[kind])
    if kind is FileKind.RAW_BINARY and re.fullmatch(_TEXT_WITH_NULS, bytes(data[:4096])):
        check_size(len(data), selector)
        raise not_text(data, selector)
    if kind not in (FileKind.PROGRAM, FileKind.SOURCE):
        raise not_a_program(data, selector)
    from opsel.selection.selectors.model import load_model

    if kind is FileKind.PROGRAM:
        return load_model(data, selector, selector, context)
    from opsel.pte.embedded.source_files import models_in_source

    models = models_in_source(data, path, selector, context.notes)
    return Selection.union(load_model(*model, selector, context) for model in models)


def _load_text(data: Data, selector: str, context: Context) -> Selection:
    from opsel.selection.selectors.log.detection import load_log_or

    # Some editors end a line with U+2028, which would otherwise continue a comment.
    text = re.sub("[\v\f\x85\u2028\u2029]", "\n", decode(data, selector))
    word = text.strip()[:8].upper()
    # A model that is cut after its first byte may be one `,`, which is no request for nothing.
    if re.fullmatch(r"""[\s,;|"'`\\]*""", text):
        raise OpselError(
            "the file is empty, but for white space or separators",
            where=selector,
            hint="Check the step that writes it. To select nothing, pass N.",
        )
    if word.isalpha() and word in TRUE_WORDS | FALSE_WORDS:
        return Selection(every_operator=context.use(selector) if word in TRUE_WORDS else None)
    as_log = text if "8" in detect_encoding(data) else log_text(data)
    return load_log_or(lambda: _load_written(text, selector, context), as_log, selector, context)


def _load_written(text: str, selector: str, context: Context) -> Selection:
    """Load text that a person or a tool wrote as a selector."""
    from opsel.selection.selectors.names import load_names
    from opsel.selection.selectors.table import is_table

    if is_python(text):
        return load_python(text, selector, context)
    if is_table(text) or not re.search(_YAML_LINE, text):
        return load_names(text, selector, context, in_file=True)
    documents = _parse_structured(text, selector)
    return Selection.union(load_document(document, selector, context) for document in documents)


def load_python(text: str, selector: str, context: Context) -> Selection:
    """Load the lists and dicts of operators in Python or Buck code."""
    from opsel.selection.selectors.dictionary import load_dictionary
    from opsel.selection.selectors.python_literals import EVERY_OPERATOR, read_literals

    selections = []
    for line, document in read_literals(text, selector):
        if document is EVERY_OPERATOR:
            selections.append(Selection(every_operator=context.use(selector)))
            continue
        try:
            selections.append(load_dictionary(document, selector, context))
        except OpselError as error:
            error.where = f"{selector}:{line}"
            raise
    if not selections:
        raise OpselError(
            "this is code, and holds no list of operators",
            where=selector,
            hint='opsel reads `ops = ["aten::add.out"]`, `ops_dict = {...}` and a pasted set.',
        )
    return Selection.union(selections)


def _parse_structured(text: str, selector: str) -> list[Any]:
    from opsel.files.structured import parse_json, parse_yaml

    if not c_array.opens_with_bracket(text):
        return parse_yaml(text, selector)
    try:
        return [parse_json(text, selector)]
    except OpselError:
        # YAML's flow style starts the same way, but would misread JSON's comments and quotes.
        if not re.search('//|/\\*|[\u2018\u2019\u201c\u201d]|\\\\"', text):
            with suppress(OpselError):
                return parse_yaml(text, selector)
        raise


def _is_named_list(pair: tuple[str, Any]) -> bool:
    """Tell `ops: [...]` from an operator with its dtypes."""
    key, value = pair
    return key in ("ops", "ops_dict", "root_ops") and value is not None


def load_document(document: Any, selector: str, context: Context) -> Selection:
    """Load parsed JSON or YAML: a kernel library, a stored selection, a dict or a list."""
    from opsel.executorch.kernel_yaml import is_kernel_library, read_kernel_library
    from opsel.files.structured import Document
    from opsel.selection.selectors.dictionary import load_dictionary
    from opsel.selection.selectors.stored import load_stored
    from opsel.selection.stored.reader import read_stored_selection

    if document is None:
        return Selection()
    if isinstance(document, Document) and any(map(_is_named_list, document.pairs)):
        if other := next((pair[0] for pair in document.pairs if not _is_named_list(pair)), None):
            message = f"unknown key {quoted(other)} beside a list of operators"
            raise OpselError(message, where=selector, hint="Keep only the list.")
        return Selection.union(load_document(part, selector, context) for _, part in document.pairs)
    if is_kernel_library(document):
        names = read_kernel_library([document], selector, names_only=True)
        context.declared.update(names)
        return Selection.of((name, context.use(selector)) for name in names)
    if is_stored_selection(document):
        return load_stored(read_stored_selection(document, selector), selector, context)
    return load_dictionary(document, selector, context)
