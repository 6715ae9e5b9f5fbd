"""Decides which names in compiled code are registrations.

A registration holds the operator's name, or the delegate's id, as a C string. Two cases need more
than that the text is there:

- The linker stores `"aten::add.out"` within `"native_call_aten::add.out"`. The end of a longer
  string counts only if something refers to it.
- A few kernels pass their operator's full name to a dtype switch, for its error message. Such a
  *switch tag* is in the binary whenever the kernel is, so it counts only if a registration uses it.
  A user's kernel may do the same, so its name does not count if only switches are seen to use it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.binary.image import BinaryRole, Image, Region, holds
from opsel.binary.references import (
    Reference,
    code_test,
    instructions_to,
    load_address,
    nearest_references,
    pointers_to,
    references_in_code,
    word_after,
)
from opsel.binary.strings import StringPlace, find_strings

ONLY_A_TAG = "its kernel uses the name as a switch tag, and no registration of it was found"
ONLY_A_TAIL = "the name only ends a longer string, and nothing was found that refers to it"

_SWITCH_MESSAGES = (
    "Unhandled dtype %s for %s",
    *(f"dtype '%{letters}' not selected for operator %s" for letters in ("d", "hd", "hhd")),
)
_REGISTER_FUNCTION = b"register_kernel"
# The runtime's namespace is in its symbols and messages, and it checks each model's identifier.
_RUNTIME_MARKS = (b"executorch", b"ET12")
# Code that fills a table of kernels takes at most about this many bytes for each.
_ENTRY_CODE_BYTES = 160
# A switch passes its tag and its message to one call, so it refers to both within this many bytes
# of code, or of a literal pool.
_CALL_BYTES, _POOL_BYTES = 32, 12


class Sought(NamedTuple):
    """The names to look for in a binary."""

    operators: frozenset[str]
    backends: frozenset[str]
    switch_tags: frozenset[str]
    """The operators whose full name is also a switch tag."""
    unread: frozenset[str] = frozenset()
    """The operators whose kernels opsel has not read. Their names may be switch tags too."""


class Registrations(NamedTuple):
    """The names that a binary registers, and why each other name in it does not count."""

    names: frozenset[str]
    rejected: Mapping[str, str]


def find_registrations(image: Image, sought: Sought) -> Registrations:
    """Search the image once for all the names, and look closer only at those in doubt."""
    places = find_strings(image, sought.operators.union(sought.backends, _SWITCH_MESSAGES))
    messages = [place for text in _SWITCH_MESSAGES for place in places.pop(text, ())]
    whole = {name for name, found in places.items() if any(place.whole for place in found)}
    tags = places.keys() & sought.switch_tags
    if tags and not messages and not _has_runtime(image):
        # No kernel is in the file, so no switch can have put the name there.
        tags = set()
    if image.role is BinaryRole.OBJECT:
        return _in_object(image, whole, whole & (sought.operators if messages else tags))
    tails = places.keys() - whole - tags
    plain = {name: places[name] for name in whole - tags}
    suspects = plain.keys() & sought.unread if messages else set()
    if not image.placed and (tags or tails or suspects):
        base = load_address(image, _targets(plain, plain.keys() & sought.operators))
        image = image._replace(regions=(Region(base, image.file),))
        places = {name: _moved(found, base) for name, found in places.items()}
        messages = _moved(messages, base)
    names = {*plain, *_referred_to(image, _targets(places, tails))}
    names |= _in_tables(image, _targets(places, tags))
    if tags - names:
        others = _targets(places, names & sought.operators - tags)
        names |= _in_registering_code(image, _targets(places, tags - names), others, messages)
    names -= _only_in_switches(image, _targets(places, suspects), messages)
    rejected = {
        name: ONLY_A_TAIL if name in tails else ONLY_A_TAG for name in places.keys() - names
    }
    return Registrations(frozenset(names), rejected)


def _in_object(image: Image, names: set[str], tags: set[str]) -> Registrations:
    """No linker has merged an object's strings, and one that registers names the function."""
    if tags and holds(image.file, _REGISTER_FUNCTION):
        tags = set()
    return Registrations(frozenset(names - tags), dict.fromkeys(tags, ONLY_A_TAG))


def _targets(places: Mapping[str, list[StringPlace]], names: Collection[str]) -> dict[int, str]:
    return {place.address: name for name in names for place in places[name]}


def _moved(places: list[StringPlace], base: int) -> list[StringPlace]:
    return [place._replace(address=base + place.address) for place in places]


def _has_runtime(image: Image) -> bool:
    searched = (image.file, *(region.data for region in image.regions))
    return any(holds(data, mark) for data in searched for mark in _RUNTIME_MARKS)


def _referred_to(image: Image, targets: dict[int, str]) -> set[str]:
    names = {targets[pointer.target] for pointer in pointers_to(image, targets)}
    rest = {address for address, name in targets.items() if name not in names}
    return names | {targets[found.target] for found in instructions_to(image, rest)}


def _in_tables(image: Image, tags: dict[int, str]) -> set[str]:
    """Return the names in a constant table of kernels, which ExecuTorch has from 1.2 on."""
    is_code = code_test(image)
    functions = ((name, _kernel_function(name, image)) for name in pointers_to(image, tags))
    return {tags[name.target] for name, function in functions if function and is_code(function)}


def _kernel_function(name: Reference, image: Image) -> int | None:
    """A `Kernel` is three pointers: its name, a key that is null, and its function."""
    if name.region.relocations:
        # A relocation is a place, a type and the pointer. A null pointer has no relocation.
        place, next_place = word_after(name, -2, image), word_after(name, 1, image)
        has_no_key = place is not None and next_place == place + 2 * image.pointer_size
        return word_after(name, 3, image) if has_no_key else None
    return word_after(name, 2, image) if word_after(name, 1, image) == 0 else None


def _in_registering_code(
    image: Image, tags: dict[int, str], operators: dict[int, str], messages: list[StringPlace]
) -> set[str]:
    """Return the names that code puts in a table, as before 1.2 and with manual registration.

    Such code refers to one operator's name after another. A switch refers to its message instead.
    """
    if not operators:
        return set()
    reach = _ENTRY_CODE_BYTES * len(set(tags.values()))
    neighbours = {*operators, *(place.address for place in messages)}
    pairs = nearest_references(references_in_code(image, tags), reach, image, neighbours)
    return {tags[tag.target] for tag, nearest in pairs if nearest.target in operators}


def _only_in_switches(image: Image, names: dict[int, str], messages: list[StringPlace]) -> set[str]:
    """Return the names that code refers to, and each time beside the message of a switch."""
    in_tables = _in_tables(image, names)
    rest = {address: name for address, name in names.items() if name not in in_tables}
    references = references_in_code(image, rest)
    pairs = nearest_references(references, _CALL_BYTES, image, {text.address for text in messages})
    in_switches = Counter(
        rest[name.target]
        for name, message in pairs
        if name.computed or name.distance_to(message) <= _POOL_BYTES
    )
    uses = Counter(rest[reference.target] for reference in references)
    return {name for name, count in in_switches.items() if count == uses[name]}
