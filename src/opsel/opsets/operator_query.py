"""Finds the operators of a set that a typed name can mean."""

from collections.abc import Iterable, Sequence

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import ATEN, OperatorName
from opsel.executorch.resolve import Resolver, canonical_spelling
from opsel.executorch.signatures import Signature, signature_of, signatures
from opsel.opsets.model import OperatorSet


class OperatorQuery:
    """A name as the user typed it: a set's own, or any spelling that a selector accepts."""

    def __init__(self, typed: str, catalog: Catalog) -> None:
        self._typed = typed
        self._catalog = catalog
        self._spelled = canonical_spelling(typed.strip(), (ATEN, "prims")).removesuffix(".default")
        self._kernels = list(filter(None, map(signature_of, _resolved(typed.strip(), catalog))))

    def among(self, names: Iterable[str]) -> list[str]:
        """Return the names that the query spells, or whose kernel it selects."""
        selected = {name for kernel in self._kernels for name in kernel.names}
        return [name for name in names if name in selected or self._spells(name)]

    def signatures(self) -> list[Signature]:
        """Return one signature for each PyTorch operator that the query can mean."""
        by_operator = {signature.operator: signature for signature in signatures().values()}
        return [by_operator[name] for name in self.among(by_operator)]

    def not_found(self, homes: Sequence[OperatorSet]) -> OpselError:
        """Return the error for a query that means nothing in these sets."""
        place = f"{homes[0].name} has no" if len(homes) == 1 else "no set has the"
        names = [name for opset in homes for name in opset.available()]
        hint = did_you_mean(self._typed, names, cutoff=0.7)
        if self._catalog.aten.overloads(OperatorName.split(self._spelled).base):
            hint = (
                "PyTorch has it, and export usually decomposes it. Run `opsel coverage` on a model."
            )
        return OpselError(
            f"{place} operator {quoted(self._typed)}",
            hint=hint or "`opsel opsets NAME` lists a set's operators.",
        )

    def _spells(self, name: str) -> bool:
        """Letter case does not matter, and the namespace and the overload may be left out."""
        spellings = {name, name.rpartition("::")[2]}
        spellings |= {spelling.partition(".")[0] for spelling in spellings}
        return self._spelled.lower() in map(str.lower, spellings)


def _resolved(typed: str, catalog: Catalog) -> list[str]:
    """Return the kernels that the name selects. A set's own name need not be a valid selector."""
    try:
        return Resolver(catalog, [], signatures()).resolve(typed, allow_unknown=True)
    except OpselError:
        return []
