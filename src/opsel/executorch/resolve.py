"""Resolves a typed operator name to the names that the registry uses. It never guesses."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from opsel.errors import Note, OpselError, did_you_mean, quoted
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import ATEN, OperatorName, checked_name

_PYTHON_PREFIX = r"(?:torch\.)?(?:_?ops|exir_ops\.edge|executorch\.exir\.dialects\.edge\._ops)\."
_TYPED = r"(?:\w+::)?\w+(?:\.\w+)?"


def canonical_spelling(typed: str, namespaces: Container[str] = (ATEN,)) -> str:
    """Turn a name as Python spells it, such as `torch.ops.aten.add.out`, into `aten::add.out`.

    `a.b` can mean `a::b` or the overload `b` of `a`; it means the former if `a` is in `namespaces`.
    """
    if "::" in typed:
        return typed
    text, prefixed = re.subn(f"^{_PYTHON_PREFIX}", "", typed)
    first, dot, rest = text.partition(".")
    return f"{first}::{rest}" if dot and (prefixed or "." in rest or first in namespaces) else text


class Resolver:
    def __init__(self, catalog: Catalog, notes: list[Note], also_known: Iterable[str] = ()) -> None:
        self._known = catalog.operator_names().union(also_known)
        self._catalog = catalog
        self._notes = notes
        self._by_bare: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self._known):
            self._by_bare[OperatorName.split(name).bare].append(name)
        self._namespaces = {ATEN, *(bare.partition("::")[0] for bare in self._by_bare)}

    def resolve(self, typed: str, allow_unknown: bool) -> list[str]:
        """Return the registry's names for a typed one. A name with no overload may mean several."""
        name = self._parse(typed)
        if str(name) in self._known:
            return [str(name)]
        found = self._out_variant(name) if name.overload else self._every_overload(name)
        if not found and name.namespace == ATEN and not allow_unknown:
            raise OpselError(
                f"PyTorch has no operator {quoted(str(name))}", hint=self._suggestion(name)
            )
        if found and found != [str(name)]:
            how = "means every overload:" if found[1:] else "means"
            how = "becomes its out variant" if name.overload else how
            self._notes.append(Note(f"{typed} {how} {', '.join(found)}"))
        return found or [str(name)]

    def _parse(self, typed: str) -> OperatorName:
        text = canonical_spelling(checked_name(typed), self._namespaces)
        if text not in self._known and not re.fullmatch(_TYPED, text):
            raise OpselError(
                f"{quoted(typed)} is not an operator name",
                hint=did_you_mean(text, self._known)
                or "A name has the form namespace::name.overload, such as aten::add.out.",
            )
        name = OperatorName.split(text)
        # ATEN::add.out would otherwise pass as a vendor's operator.
        return name._replace(namespace=ATEN) if name.namespace.lower() == ATEN else name

    def _every_overload(self, name: OperatorName) -> list[str]:
        if name.bare in self._by_bare or name.namespace != ATEN:
            return self._by_bare.get(name.bare, [])
        overloads = self._catalog.aten.overloads(name.base)
        outs = {out for out in overloads.values() if out} or set(overloads)
        return sorted(str(name._replace(overload=overload)) for overload in outs)

    def _out_variant(self, name: OperatorName) -> list[str]:
        overload = "" if name.overload == "default" else name.overload
        plain = str(name._replace(overload=overload))
        if plain in self._known:
            return [plain]
        if name.namespace == ATEN:
            overloads = self._catalog.aten.overloads(name.base)
            if overload not in overloads:
                return []
            return [str(name._replace(overload=overloads[overload] or overload))]
        # Other namespaces have no table of pairs; their libraries name an out variant after it.
        wanted = f"{overload}_out".lstrip("_").lower()
        candidates = self._by_bare.get(name.bare, [])
        return [
            known for known in candidates if OperatorName.split(known).overload.lower() == wanted
        ]

    def _suggestion(self, name: OperatorName) -> str:
        """Compare the names alone, since `aten::` and `.out` make any two look alike."""
        from difflib import get_close_matches

        bases = {bare[len(ATEN) + 2 :] for bare in self._by_bare if bare.startswith(f"{ATEN}::")}
        # The export turns conv2d into convolution.
        stem = re.sub(r"\dd$", "", name.base)
        near = [base for base in sorted(bases) if stem != name.base and base.startswith(stem)]
        near = get_close_matches(name.base.lower(), near, 1, 0) or get_close_matches(
            name.base.lower(), bases, 2, 0.75
        )
        every = {OperatorName.split(known).base for known in self._catalog.aten.all_names()}
        near = near or get_close_matches(name.base.lower(), every, 1, 0.8)
        names = [full for base in near for full in self._every_overload(name._replace(base=base))]
        hint = did_you_mean(str(name), names, cutoff=0) or "Check the spelling."
        return f"{hint} --allow-unknown lets it through."
