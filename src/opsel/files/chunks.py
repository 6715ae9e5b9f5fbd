"""Goes through a large file without holding it in memory."""

from __future__ import annotations

import mmap
from collections.abc import Iterator

from opsel.files import limits
from opsel.files.reading import Data


def chunks(data: Data) -> Iterator[memoryview]:
    """Yield `data` piece by piece. A mapped file's pages are given back after each piece."""
    view = memoryview(data)
    for start in range(0, len(view), limits.MIB):
        yield view[start : start + limits.MIB]
        if isinstance(view.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            view.obj.madvise(mmap.MADV_DONTNEED)
