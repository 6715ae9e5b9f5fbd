"""Takes each argument to the loader of its kind, and unions what they return."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, KeysView, Mapping
from functools import partial
from typing import Any

from opsel.errors import OpselError
from opsel.executorch.dtypes import DType
from opsel.files import limits
from opsel.files.identify import known_mistake
from opsel.files.reading import InMemory, Readable, as_path, no_such_file, read_file, read_stream
from opsel.files.text import decode, require_text, without_invisibles
from opsel.selection.selection import Selection
from opsel.selection.selectors.content import load_content, load_document, load_python
from opsel.selection.selectors.context import Context
from opsel.selection.selectors.detect import Kind, detect, is_python, unquoted

Selector = Readable | Collection[Readable] | Mapping[str, Any]
"""What `opsel.load` takes: see docs/library.md."""
_LISTS = (list, tuple, set, frozenset, KeysView)
_LABEL_LENGTH = 60


def load_arguments(arguments: Iterable[Selector], base_dir: str, context: Context) -> Selection:
    """Load and union the arguments. A string is detected; a path object is always a path."""
    walk = _Walk(context)
    for argument in arguments:
        for item in argument if isinstance(argument, _LISTS) else [argument]:
            if isinstance(item, str) and not isinstance(item, InMemory):
                walk.argument(item, base_dir, "")
            elif isinstance(item, Mapping):
                walk.argument(json.dumps(_as_json(item)), base_dir, "")
            elif isinstance(path := as_path(item), InMemory):
                walk.path(path, path)
            else:
                walk.path(os.path.join(base_dir, path), path)
    return Selection.union(walk.selections)


def _as_json(value: Any, depth: int = 0) -> Any:
    """Spell a dict as a selector does. `torch.float16` prints as a name that opsel knows."""
    if depth > limits.NESTING_DEPTH:
        raise OpselError(f"nesting is over the limit of {limits.NESTING_DEPTH} levels")
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, _LISTS):
        return [_as_json(item, depth + 1) for item in value]
    if isinstance(value, DType):
        return value.name
    return value if isinstance(value, int | None) else str(value)


class _Walk:
    """Visits the arguments, the files under folders and the lines of @ files, each once."""

    def __init__(self, context: Context) -> None:
        self.selections: list[Selection] = []
        self._context = context
        self._done: set[tuple[Kind, str]] = set()
        self._open_lists: list[str] = []
        self._count = 0
        self._files_read = 0

    def argument(self, text: str, folder: str, shown_folder: str) -> None:
        """Load one argument. `shown_folder` is `folder` as the user would write it."""
        self._count += 1
        if self._count > limits.SELECTORS:
            raise OpselError(f"there are over the limit of {limits.SELECTORS:,} selectors")
        text = _as_meant(text, folder)
        path = os.path.join(folder, text)
        kind = detect(text, exists=os.path.lexists(path))
        if kind is Kind.PATH:
            self.path(path, os.path.join(shown_folder, text))
        elif kind is Kind.ARGUMENT_FILE:
            name = _as_meant(text[1:], folder)
            self._argument_file(os.path.join(folder, name), os.path.join(shown_folder, name))
        elif self._first_time(kind, text):
            self.selections.append(self._inline(kind, text, path, shown_folder))

    def path(self, path: str, shown: str) -> None:
        if os.path.isdir(path):
            from opsel.selection.selectors.folder import find_selectors

            if self._first_time(Kind.PATH, os.path.abspath(path)):
                for name in find_selectors(
                    path, shown, self._context.notes, self._context.skip_folder
                ):
                    self.path(os.path.join(path, name), os.path.join(shown, name))
        elif self._first_time(Kind.PATH, f"{os.path.abspath(path)}\0{shown}"):
            self._files_read += 1
            if self._context.progress:
                self._context.progress(self._files_read, shown)
            data = read_file(path, shown)
            self.selections.append(load_content(data, shown, self._context, path))

    def _first_time(self, kind: Kind, identity: str) -> bool:
        first = (kind, identity) not in self._done
        self._done.add((kind, identity))
        return first

    def _inline(self, kind: Kind, text: str, path: str, shown_folder: str) -> Selection:
        context, label = self._context, _label(text)
        if kind is Kind.NOTHING:
            return Selection()
        if kind is Kind.EVERYTHING:
            return Selection(every_operator=context.use(label))
        if kind is Kind.STDIN:
            if sys.stdin is None:
                raise OpselError("stdin is closed", hint="Pipe a selector in, or pass a file.")
            return load_content(read_stream(sys.stdin.buffer, "stdin"), "stdin", context)
        load = partial(_load_typed, kind, text, path, os.path.join(shown_folder, text[:4096]))
        # A log has spaces in it, unless it is a bare error code.
        if not re.search(r"\s|^\d|^Error", text):
            return load(context)
        from opsel.selection.selectors.log.detection import load_log_or

        return load_log_or(lambda: load(context), text, label, context)

    def _argument_file(self, path: str, shown: str) -> None:
        data = read_file(path, shown)
        real = os.path.realpath(path)
        if real in self._open_lists:
            raise OpselError("the @ file includes itself", where=shown, hint="Break the cycle.")
        if len(self._open_lists) >= limits.ARGUMENT_FILE_DEPTH:
            limit = limits.ARGUMENT_FILE_DEPTH
            raise OpselError(f"@ files nest over the limit of {limit} levels", where=shown)
        folder = os.path.dirname(path)
        if not self._first_time(Kind.ARGUMENT_FILE, f"{real}\0{os.path.realpath(folder)}"):
            return
        if mistake := known_mistake(data, shown):
            raise mistake
        self._open_lists.append(real)
        for number, line in enumerate(decode(data, shown).splitlines(), 1):
            try:
                if text := _without_comment(line.strip(), folder):
                    if not os.path.lexists(
                        os.path.join(folder, _as_meant(text.lstrip("@"), folder))
                    ):
                        require_text(text)
                    self.argument(text, folder, os.path.dirname(shown))
            except OpselError as error:
                error.where = f"{shown}:{number}" + (f": {error.where}" if error.where else "")
                raise
        self._open_lists.pop()


def _load_typed(kind: Kind, text: str, path: str, shown: str, context: Context) -> Selection:
    from opsel.selection.selectors.names import load_names

    if is_python(text):
        return load_python(text, _label(text), context)
    if kind is Kind.JSON:
        return _load_json(text, path, context)
    if kind is Kind.MISSING_PATH:
        error = no_such_file(path, shown)
        if re.search("[,;]", text):
            error.hint = "Pass each file as an argument of its own."
        raise error
    return load_names(text, _label(text), context, in_file=False)


def _as_meant(text: str, folder: str) -> str:
    """Undo what a shell or Windows left: `"models\\a.pte"` may mean `models/a.pte`."""
    if os.path.lexists(os.path.join(folder, text)):
        return text
    text = unquoted(without_invisibles(text))
    if "\0" in text:
        raise OpselError("a selector holds a NUL character")
    # A path in an @ file is UTF-8, whatever the locale is.
    native = os.fsdecode(text.encode("utf-8", "surrogateescape"))
    for path in (text, native, os.path.expanduser(native), native.replace("\\", "/")):
        if os.path.lexists(os.path.join(folder, path)):
            return path
    return text


def _without_comment(line: str, folder: str) -> str:
    if line.startswith("#"):
        return ""
    if "#" not in line or os.path.lexists(os.path.join(folder, unquoted(line))):
        return line
    return re.split(r"\s#", line, maxsplit=1)[0].rstrip()


def _label(text: str) -> str:
    text = " ".join(text[: 4 * _LABEL_LENGTH].split())
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 3] + "..."


def _load_json(text: str, path: str, context: Context) -> Selection:
    from opsel.files.structured import parse_json

    # ExecuTorch's own build scripts escape the quotes once more than a shell undoes.
    if re.match(r'[\[{]\s*\\+"', text):
        text = re.sub(r'\\+"', '"', text)
    try:
        document = parse_json(text, _label(text))
    except OpselError as error:
        if os.path.lexists(path):
            error.hint = f"To read the file of that name, write ./{text}."
        raise
    return load_document(document, _label(text), context)
