"""How opsel spells, in `selected_operators.yaml`, what ExecuTorch has no key for.

torchgen refuses unknown keys, at the top and in an operator, so all of it is in `debug_info`.
"""

import re
from collections.abc import Callable, Iterable

from opsel.executorch.dtypes import dtype_names, parse_dtype
from opsel.executorch.keys import KernelKey
from opsel.selection.selection import UNKNOWN_CALLS, CallFacts, OperatorUse, ScalarKind

FILE_NAME = "selected_operators.yaml"
FORMAT_VERSION = 1
FORMAT_MARK = "opsel.format="
BACKEND_MARK = "opsel.backend="
LIBRARY_MARK = "opsel.library="
PRUNED_PRIMS_MARK = "opsel.prims=selected"
OPERATORS_MARK = "opsel.operators="
"""In a binary's record, the selected operators that no library lists, and `*` for `Y`."""
CALLS_MARK = "opsel.calls="
"""Starts a line in an operator's entry that has a kernel key and the words of `spell_calls`."""
TENSORS_MARK = "opsel.tensors="
"""Starts a second such line in the files of opsel 0.1, which is read and no longer written."""
FACTS_MARK = "opsel.facts="
FACTS_VERSION = 2
"""Files without this mark took a scalar that is computed at run time for the kind of its
placeholder, and have no `tensor_words`."""
EVERY_OPERATOR = "*"
"""The key in `kernel_metadata` for the dtypes that `Y` was limited to."""

_UNOBSERVED = "unobserved"
_EMPTY = "empty"
_MODE = "mode:"
_SCALARS = {f"{kind.value}-scalar": kind for kind in ScalarKind}
_GUESSED = {f"maybe-{word}": kind for word, kind in _SCALARS.items()}


def spell_calls(
    use: OperatorUse, *spellers: Callable[[CallFacts], list[str]]
) -> dict[str, list[str]]:
    """Spell what each kernel key leaves out about the calls that a model makes with it.

    For a `cat` of Float vectors, with `tensor_words`: `{"v1/6;0|6;0|6;0": ["0:6;0"]}`.
    """
    return {
        str(key): [word for spell in spellers for word in spell(use.keys[key])]
        for key in sorted(use.keys, key=str)
        if use.keys[key] != UNKNOWN_CALLS and not use.any_dtype
    }


def scalar_words(facts: CallFacts) -> list[str]:
    """Spell the kinds of scalar that are passed, and the further dtypes in tensor lists."""
    return [
        *(word for word, kind in _SCALARS.items() if kind in facts.seen_scalars),
        *dtype_names(facts.list_dtypes),
        *([] if facts.observed else [_UNOBSERVED]),
    ]


def tensor_words(facts: CallFacts) -> list[str]:
    """Spell each element of a tensor list as `position:dtype;dim,order`, then doubts and modes."""
    return [
        *(f"{at}:{str(KernelKey((one,))).removeprefix('v1/')}" for at, one in sorted(facts.listed)),
        *([_EMPTY] if facts.has_empty else []),
        *(word for word, kind in _GUESSED.items() if kind in facts.guessed),
        *(_MODE + mode for mode in sorted(facts.modes)),
    ]


def parse_calls(words: Iterable[str]) -> CallFacts:
    """Read the words of `spell_calls`."""
    given = set(words)
    modes = {word for word in given if re.fullmatch(_MODE + "[a-z_]+", word)}
    given -= modes
    elements = {
        word: match for word in given if (match := re.fullmatch(r"([0-9]{1,4}):([^|]+)", word))
    }
    dtypes = given - _SCALARS.keys() - _GUESSED.keys() - {_UNOBSERVED, _EMPTY} - elements.keys()
    guessed = frozenset(_GUESSED[word] for word in given & _GUESSED.keys())
    return CallFacts(
        guessed.union(_SCALARS[word] for word in given & _SCALARS.keys()),
        frozenset(map(parse_dtype, dtypes)),
        observed=_UNOBSERVED not in given,
        listed=frozenset(
            (int(match[1]), tensor)
            for match in elements.values()
            for tensor in KernelKey.parse(f"v1/{match[2]}").tensors
        ),
        has_empty=_EMPTY in given,
        guessed=guessed,
        modes=frozenset(word.removeprefix(_MODE) for word in modes),
    )


def with_doubts(use: OperatorUse) -> OperatorUse:
    """Widen the facts of a file without `FACTS_MARK` to all that its models could have held."""
    keys = {
        key: facts._replace(
            scalars=frozenset(ScalarKind) if facts.scalars else facts.scalars,
            has_empty=facts.observed,
            guessed=frozenset(ScalarKind) - facts.scalars if facts.scalars else frozenset(),
        )
        for key, facts in use.keys.items()
    }
    return use._replace(keys=keys)
