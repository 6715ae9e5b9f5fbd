"""Which release of ExecuTorch a run is about, and how its tables differ from the default ones.

`data/kernels.json` holds the default tables. `data/releases.json` holds, for each minor release,
only what it adds to them and what it lacks.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from opsel.errors import OpselError, quoted
from opsel.executorch.library import MACRO, PRIM
from opsel.files.resources import shipped_json

Tables = Mapping[str, Mapping[str, str]]
"""Each library's operators, with the C++ function of each, or "" where that is not known."""


class Release(NamedTuple):
    versions: tuple[str, ...]
    """The minor releases that the tables stand for. Empty for a tree of an unknown release."""
    label: str
    """How messages name it, such as `ExecuTorch 1.6`."""

    @property
    def differences(self) -> Mapping[str, Any]:
        """This release's entry in `releases.json`. The default tables have none."""
        return _releases()[self.versions[0]] if len(self.versions) == 1 else {}

    @property
    def sources_were_read(self) -> bool:
        """False for a release that opsel knows only from its wheel."""
        return "tree" in self.differences.get("read_from", ["tree"])

    def unread_kernels(self, library: str) -> Collection[str]:
        """Return the operators whose kernel in this library is newer than any source we read."""
        return () if self.sources_were_read else tuple(self.differences["added"].get(library, ()))

    def tables(self) -> Tables:
        """Return the operators of every built-in library, of the prims and of `custom_ops`."""
        added, removed = (self.differences.get(key, {}) for key in ("added", "removed"))
        return {
            library: {
                operator: function
                for operator, function in {**functions, **added.get(library, {})}.items()
                if operator not in removed.get(library, ())
            }
            for library, functions in _default_tables().items()
        }


DEFAULT_RELEASE = Release(("1.4", "1.5"), "ExecuTorch 1.4 and 1.5")


def _default_tables() -> Tables:
    shipped = shipped_json("executorch", "kernels")
    return {
        **shipped["libraries"],
        PRIM: dict.fromkeys(shipped["prims"], ""),
        MACRO: dict.fromkeys(shipped["macro"], ""),
    }


def _releases() -> Mapping[str, Mapping[str, Any]]:
    releases: Mapping[str, Mapping[str, Any]] = shipped_json("executorch", "releases")
    return releases


def known_releases() -> list[Release]:
    """Return every minor release that opsel has tables for, oldest first."""
    return [Release((version,), f"ExecuTorch {version}") for version in _releases()]


def minor_version(version: str) -> str | None:
    """Return `1.6` for `1.6`, `v1.6.0`, `1.6.0a0` or `1.6.0+cpu`, and `None` for anything else."""
    match = re.fullmatch(r"[vV]?([0-9]{1,4}\.[0-9]{1,4})(?:[.+a-z][\w.+-]{0,60})?", version.strip())
    return match[1] if match else None


def find_release(version: str) -> Release | None:
    """Return the release that a version belongs to, if opsel has its tables."""
    wanted = (minor_version(version),)
    return next((release for release in known_releases() if release.versions == wanted), None)


def named_release(version: str) -> Release:
    """Return the release that the user named. Raises `OpselError` if there are no such tables."""
    if release := find_release(version):
        return release
    oldest, *_, newest = _releases()
    raise OpselError(
        f"opsel has no tables for ExecuTorch {quoted(version)}",
        hint=f"Give a version from {oldest} to {newest}, such as {newest}.0. "
        "For any other, pass its source tree to --executorch-root.",
    )


def releases_with(operator: str) -> dict[str, list[str]]:
    """Return, for each library that ever had the operator, the minor releases in which it does."""
    found: dict[str, list[str]] = {}
    for library, functions in _default_tables().items():
        for version, differences in _releases().items():
            removed = operator in differences["removed"].get(library, ())
            if operator in differences["added"].get(library, ()) or (
                operator in functions and not removed
            ):
                found.setdefault(library, []).append(version)
    return found
