"""The names that `check` looks for in a binary."""

from typing import NamedTuple


class Sought(NamedTuple):
    """The operators and delegates to look for."""

    operators: frozenset[str]
    backends: frozenset[str]
    switch_tags: frozenset[str]
    unread: frozenset[str]
