"""Finds C strings in a linked program or a raw firmware image."""

from __future__ import annotations

import re

from opsel.common.files import Data


def holds_c_string(data: Data, text: str) -> bool:
    """True if `text` stands in `data` as a whole, NUL-terminated string of the program's own."""
    needle = text.encode("utf-8", "surrogateescape")
    return any(
        _starts_a_string(bytes(data[max(0, match.start() - 4) : match.start()]), len(needle))
        for match in re.finditer(re.escape(needle + b"\0"), data)
    )


def _starts_a_string(before: bytes, length: int) -> bool:
    # A FlatBuffers string follows its length: this one belongs to a model inside the image.
    if before == length.to_bytes(4, "little"):
        return False
    # Code may stand right before the first string, but text before it makes it a longer one's end.
    return not re.search(rb"^[ -~]{4}\Z|(?:^|\0)[\w:]+\Z", before)


def loads_shared_runtime(data: Data) -> bool:
    """True if the file names ExecuTorch's shared library, which registers the prim operators."""
    return re.search(rb"executorch\.(?:so[.\d]{0,12}|dylib|dll)\0", data) is not None
