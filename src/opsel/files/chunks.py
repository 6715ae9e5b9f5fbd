"""Goes through a large file without holding it in memory."""

import mmap
from collections.abc import Iterator

from opsel.files import limits
from opsel.files.reading import Data


def chunks(data: Data) -> Iterator[memoryview]:
    """Yield `data` piece by piece. A mapped file's pages are given back after each piece."""
    view = memoryview(data)
    for start in range(0, len(view), limits.MIB):
        yield view[start : start + limits.MIB]
        release(view)


def release(view: memoryview) -> None:
    """Give back the pages of the mapped file under `view`. They are read again on use."""
    if isinstance(view.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        view.obj.madvise(mmap.MADV_DONTNEED)


def digest(*parts: Data) -> str:
    """Return the SHA-256 of the parts together, in hex."""
    import hashlib

    total = hashlib.sha256()
    for chunk in (chunk for part in parts for chunk in chunks(part)):
        total.update(chunk)
    return total.hexdigest()
