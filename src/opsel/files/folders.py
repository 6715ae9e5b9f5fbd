"""The one walk of a folder."""

import os
from collections.abc import Callable, Iterator

from opsel.errors import OpselError
from opsel.files.reading import record_folder


def files_under(top: str, skips: Callable[[str], bool]) -> Iterator[str]:
    """Yield the path of all that is under `top` and is no folder, pipes and dangling links too.

    `skips` gets the path of each subfolder. Links are followed, and a folder with several names
    is read once. A folder that cannot be read is an error, since it may hold a model.
    """
    seen = {os.path.realpath(top)}
    for folder, children, names in os.walk(top, onerror=_refuse, followlinks=True):
        record_folder(folder)
        children.sort()
        for child in children.copy():
            path = os.path.join(folder, child)
            if is_litter(child) or os.path.realpath(path) in seen or skips(path):
                children.remove(child)
            else:
                seen.add(os.path.realpath(path))
        for name in sorted(name for name in names if not is_litter(name)):
            path = os.path.join(folder, name)
            try:
                os.stat(path)
            except PermissionError as error:
                # `os.walk` lists a folder as a file when it may not look at it.
                _refuse(error)
            except OSError:
                pass
            yield path


def is_litter(name: str) -> bool:
    """Tell whether version control, macOS (`._NAME`) or Emacs (`.#NAME`) left this name."""
    return name in (".git", ".hg", ".svn", "__MACOSX") or name.startswith(("._", ".#"))


def _refuse(error: OSError) -> None:
    raise OpselError(f"cannot read the folder: {error.strerror}", where=error.filename)
