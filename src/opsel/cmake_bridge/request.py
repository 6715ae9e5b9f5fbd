"""A request of the CMake package. Not public: both sides ship together.

A request is a JSON file, because no quoting carries every argument through CMake and a shell. Each
keyword of the CMake function is a key, with the list of its arguments as they were written.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from opsel import __version__
from opsel.errors import OpselError
from opsel.files.reading import peek_file


class Request:
    def __init__(self, path: str) -> None:
        text = os.fsdecode(bytes(peek_file(path)))
        self._values: dict[str, list[str]] = defaultdict(list)
        try:
            for key, values in json.loads(text, strict=False, object_pairs_hook=list):
                self._values[key] += map(_decoded, values)
        except (ValueError, TypeError):
            raise OpselError("this is not a request of the CMake package", where=path) from None
        if self.one("version") != __version__:
            raise OpselError(
                f"the CMake package is version {self.one('version')} and opsel is {__version__}",
                hint="Delete opsel_DIR and OPSEL_EXECUTABLE from the CMake cache.",
            )
        self.path = path
        self.base_dir = self.one("source_dir")

    def one(self, key: str) -> str:
        return next(reversed(self._values[key]), "")

    def raw(self, key: str) -> list[str]:
        return list(dict.fromkeys(self._values[key]))

    def items(self, key: str) -> list[str]:
        """With each CMake list taken apart, unless it is the name of a file."""
        return [
            item
            for value in self._values[key]
            for item in ([value] if self._exists(value) else split_cmake_list(value))
            if item
        ]

    def _exists(self, value: str) -> bool:
        return os.path.lexists(os.path.join(self.base_dir, value.removeprefix("@")))


def _decoded(value: str) -> str:
    """Undo the encoding of cmake/internal/arguments.cmake, in which %00 stands for empty text."""
    return re.sub("%([0-9A-F]{2})", lambda code: chr(int(code[1], 16)).strip("\0"), value)


def split_cmake_list(text: str) -> Iterator[str]:
    """Splits at each `;` that is not escaped and not inside JSON."""
    depth = start = 0
    for token in re.finditer(r'\\.|"(?:[^"\\]|\\.)*"|[][{};]', text, re.DOTALL):
        in_json = text[start : token.end()].lstrip(" \t\n'")[:1] in ("{", "[")
        depth += in_json * ((token[0] in ("{", "[")) - (token[0] in ("}", "]")))
        if token[0] == ";" and depth <= 0:
            yield text[start : token.start()].replace("\\;", ";")
            depth, start = 0, token.end()
    yield text[start:].replace("\\;", ";")
