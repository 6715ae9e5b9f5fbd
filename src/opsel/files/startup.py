"""Keeps numpy out of the `opsel` command's start-up.

`flatbuffers` imports numpy if it is installed, which takes longer than a whole run of opsel. The
command hands it a stand-in. The library never does, since another thread of the caller's program
could import numpy at that moment and keep the stand-in.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_owns_the_process = False


class _NumpyOnDemand(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module("numpy"), name)


def own_the_process() -> None:
    """Declare that no other code runs in this process. Only the command line calls this."""
    global _owns_the_process
    _owns_the_process = True


def import_flatbuffers() -> Any:
    """Import `flatbuffers`, without numpy if this process is the command's own."""
    if not _owns_the_process or "numpy" in sys.modules:
        return import_module("flatbuffers")
    sys.modules["numpy"] = _NumpyOnDemand("numpy")
    try:
        return import_module("flatbuffers")
    finally:
        del sys.modules["numpy"]
