"""Finds the names that macros make with `##`, and that therefore stand nowhere in the text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from opsel.cxx.definitions import Definition, DefinitionKind

_PASTED = re.compile(r"\w+(?: ## \w+)+")
_WORD = re.compile(r"\w+")
_MOST_NAMES = 1000


class Pasting:
    """The names that macros may paste: with `#define OP(x) x##_out`, `OP(add)` gives `add_out`.

    Nothing is expanded, so there may be more names than the compiler would make, and never fewer.
    """

    def __init__(self, definitions: Iterable[Definition]) -> None:
        macros = [found for found in definitions if found.form is DefinitionKind.MACRO]
        # For each macro, the pieces of each name that it pastes, or that a macro in it does.
        self._chains: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        # For each macro, the words in it and in those macros.
        self._words: dict[str, set[str]] = defaultdict(set)
        for macro in macros:
            if macro.mentions("##") and (chains := _chains(macro)):
                self._add(macro, chains)
        grew = bool(self._chains)
        while grew:
            inner = ((macro, name) for macro in macros for name in self._used_in(macro))
            grew = sum(self._add(macro, self._chains[name], name) for macro, name in inner) > 0

    def defined_by(self, definition: Definition) -> frozenset[str]:
        """Return the further names that a macro's call, outside any function, may define."""
        if (
            definition.form is not DefinitionKind.EXPANSION
            or definition.outline[0] not in self._chains
        ):
            return frozenset()
        words = definition.names | self._words[definition.outline[0]]
        return frozenset(
            name
            for chain in self._chains[definition.outline[0]]
            for name in _filled(chain, definition.names if chain.count("") < 2 else words)
        )

    def used_by(self, definition: Definition, names: Collection[str]) -> set[str]:
        """Return those of the names that the macros in this definition may paste together."""
        macros = self._used_in(definition)
        if not macros:
            return set()
        words = {*definition.tokens}.union(*(self._words[macro] for macro in macros))
        word = f"(?:{'|'.join(sorted(filter(_WORD.fullmatch, words)))})"
        chains = {chain for macro in macros for chain in self._chains[macro]}
        pattern = "|".join("".join(piece or word for piece in chain) for chain in chains)
        return set(filter(re.compile(pattern).fullmatch, names))

    def _used_in(self, definition: Definition) -> set[str]:
        return self._chains.keys() & definition.tokens if self._chains else set()

    def _add(self, macro: Definition, chains: set[tuple[str, ...]], inner: str = "") -> bool:
        """Record that the macro pastes these chains, and return whether any was new."""
        (name,) = macro.names
        before = len(self._chains[name]), len(self._words[name])
        self._chains[name] |= chains
        self._words[name] |= {*filter(str.isidentifier, macro.tokens), *self._words.get(inner, ())}
        return before != (len(self._chains[name]), len(self._words[name]))


def _chains(macro: Definition) -> set[tuple[str, ...]]:
    """Return the pieces of each pasted name, with "" for each of the macro's parameters."""
    tokens = macro.tokens
    parameters = tokens[: tokens.index(")")] if tokens[:1] == ("(",) and ")" in tokens else ()
    return {
        tuple("" if piece in parameters else piece for piece in pasted.split(" ## "))
        for pasted in _PASTED.findall(" ".join(tokens))
    }


def _filled(chain: tuple[str, ...], words: Collection[str]) -> list[str]:
    """Return the names that the chain gives, with a word in place of each parameter."""
    names = [""]
    for piece in chain:
        names = [
            name + word for name in names[:_MOST_NAMES] for word in ([piece] if piece else words)
        ]
    return names
