"""A file or stdin as a selector: tells its kind from its content, whatever its name."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from opsel.common import c_array, limits
from opsel.common.files import Data
from opsel.common.identify import is_program, known_mistake, not_a_program
from opsel.common.text import decode, detect_encoding, head_text
from opsel.errors import OpselError
from opsel.selection.model import Selection
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import FALSE_WORDS, MODEL_SUFFIXES, TRUE_WORDS

_YAML_LINE = r"(?m)^[ \t]*(?:-(?:[ \t]|$)|---|%YAML|[\[{])|^[^#\n]*[^:#\n]:(?:\s|$)"


def load_content(data: Data, selector: str, context: Context) -> Selection:
    if is_program(data):
        from opsel.selection.selectors.program import load_program

        return load_program(data, selector, context)
    if mistake := known_mistake(data, selector):
        raise mistake
    named_as_model = selector.lower().endswith(MODEL_SUFFIXES)
    if detect_encoding(data) is None:
        # A serial capture often starts with line noise.
        noisy = len(data) <= limits.TEXT_BYTES and not named_as_model
        if noisy and (log := load_log(str(data, "latin-1"), selector, context)):
            return log
        raise not_a_program(data, selector)
    if named_as_model and len(data) < 8:
        raise not_a_program(data, selector)
    head = head_text(data, c_array.HEAD_BYTES)
    if c_array.is_c_array(head):
        return _load_c_array(data, selector, context)
    if c_array.is_c_source(head):
        raise OpselError(
            "this is C or C++ source, and holds no array of bytes",
            where=selector,
            hint="Pass the file that defines the model's array, or the .pte. "
            "In a list, start a comment with #.",
        )
    if re.match(r"\s*<(?:!doctype|html|\?xml)", head, re.IGNORECASE):
        raise OpselError(
            "this is a web page or XML, not a selector",
            where=selector,
            hint="If it came from a download, the download failed.",
        )
    return _load_text(decode(data, selector), selector, context)


def _load_c_array(data: Data, selector: str, context: Context) -> Selection:
    from opsel.selection.selectors.program import load_program

    arrays = c_array.read_c_arrays(decode(data, selector, limits.C_ARRAY_BYTES), selector)
    programs = [array for array in arrays if is_program(array)]
    if not any(arrays):
        raise OpselError("the C array is empty", where=selector, hint="Generate it from the .pte.")
    if not programs:
        raise not_a_program(max(arrays, key=len), f"the C array in {selector}")
    return Selection.union(load_program(program, selector, context) for program in programs)


def load_log(text: str, selector: str, context: Context) -> Selection | None:
    from opsel.executorch.device_log import missing_operators

    names = missing_operators(text)
    return Selection.of((name, context.use(selector)) for name in names) if names else None


def _load_text(text: str, selector: str, context: Context) -> Selection:
    from opsel.selection.selectors.names import load_names

    word = text.strip()[:8].upper()
    # The first byte of a cut model can pass for a separator, and so for an empty list.
    if re.fullmatch(r"""[\s,;"'`\\]*""", text):
        raise OpselError(
            "the file is empty, but for white space or separators",
            where=selector,
            hint="Check the step that writes it. To select nothing, pass N.",
        )
    if word.isalpha() and word in TRUE_WORDS | FALSE_WORDS:
        return Selection(every_operator=context.use(selector) if word in TRUE_WORDS else None)
    if log := load_log(text, selector, context):
        return log
    if re.search(r"(?mi)^\[(partition|opcode|opname)\]", text):
        raise OpselError(
            "this is a .part file, not a selector", where=selector, hint="Pass it to --partition."
        )
    if not re.search(_YAML_LINE, text):
        return load_names(text, selector, context, in_file=True)
    documents = _parse_structured(text, selector)
    return Selection.union(load_document(one, selector, context) for one in documents)


def _parse_structured(text: str, selector: str) -> list[Any]:
    from opsel.common.structured import parse_json, parse_yaml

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


def load_document(document: Any, selector: str, context: Context) -> Selection:
    from opsel.executorch.kernel_yaml import is_kernel_library, read_kernel_library
    from opsel.selection.selectors.dictionary import load_dictionary
    from opsel.selection.selectors.stored import load_stored
    from opsel.selection.yaml_reader import is_stored_selection, read_stored_selection

    if document is None:
        return Selection()
    if is_kernel_library(document):
        names = read_kernel_library([document], selector)
        context.declared.update(names)
        return Selection.of((name, context.use(selector)) for name in names)
    if is_stored_selection(document):
        return load_stored(read_stored_selection(document, selector), selector, context)
    return load_dictionary(document, selector, context)
