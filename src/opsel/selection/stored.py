"""How opsel spells, in `selected_operators.yaml`, what ExecuTorch has no key for.

torchgen refuses unknown keys, at the top and in an operator, so all of it is in `debug_info`.
"""

from __future__ import annotations

from collections.abc import Iterable

from opsel.executorch.dtypes import dtype_names, parse_dtype
from opsel.selection.model import UNKNOWN_CALLS, CallFacts, OperatorUse, ScalarKind

FILE_NAME = "selected_operators.yaml"
FORMAT_VERSION = 1
FORMAT_MARK = "opsel.format="
BACKEND_MARK = "opsel.backend="
LIBRARY_MARK = "opsel.library="
PRUNED_PRIMS_MARK = "opsel.prims=selected"
CALLS_MARK = "opsel.calls="
"""In an operator: a kernel key and the words of `spell_calls`, with spaces between."""
EVERY_OPERATOR = "*"
"""In `kernel_metadata`: the dtypes that `Y` was limited to."""

_UNOBSERVED = "unobserved"
_SCALARS = {f"{kind.value}-scalar": kind for kind in ScalarKind}


def spell_calls(use: OperatorUse) -> dict[str, list[str]]:
    """For each kernel key that a model stands behind, what the key leaves out."""
    spelled = {
        str(key): [word for word, kind in _SCALARS.items() if kind in facts.scalars]
        + dtype_names(facts.list_dtypes)
        + ([] if facts.observed else [_UNOBSERVED])
        for key, facts in use.keys.items()
        if facts != UNKNOWN_CALLS and not use.any_dtype
    }
    return dict(sorted(spelled.items()))


def parse_calls(words: Iterable[str]) -> CallFacts:
    given = set(words)
    return CallFacts(
        frozenset(_SCALARS[word] for word in given & _SCALARS.keys()),
        frozenset(map(parse_dtype, given - _SCALARS.keys() - {_UNOBSERVED})),
        observed=_UNOBSERVED not in given,
    )
