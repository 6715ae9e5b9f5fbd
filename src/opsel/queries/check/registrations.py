"""Decides which names in compiled code are registrations.

A registration holds the operator's name, or the delegate's id, as a C string. Two cases need more
than that the text is there:

- The linker stores `"aten::add.out"` within `"native_call_aten::add.out"`. The end of a longer
  string counts only if something refers to it.
- A few kernels pass their operator's full name to a dtype switch, for its error message. Such a
  *switch tag* is in the binary whenever the kernel is, so it counts only if a registration uses it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from opsel.common.binaries.image import Image, Region, Role, holds
from opsel.common.binaries.references import (
    Reference,
    instructions_to,
    load_address,
    pointers_to,
    points_to_code,
    word_after,
)
from opsel.common.binaries.strings import StringPlace, find_strings

ONLY_A_TAG = "its kernel uses the name as a switch tag, and no registration of it was found"
ONLY_A_TAIL = "the name only ends a longer string, and nothing was found that refers to it"

_SWITCH_MESSAGE = "Unhandled dtype %s for %s"
_REGISTER_FUNCTION = b"register_kernel"
# The runtime's namespace is in its symbols and messages, and it checks each model's identifier.
_RUNTIME_MARKS = (b"executorch", b"ET12")
# Code that fills a table of kernels takes at most about this many bytes for each.
_ENTRY_CODE_BYTES = 160


class Sought(NamedTuple):
    """The names to look for in a binary."""

    operators: frozenset[str]
    backends: frozenset[str]
    switch_tags: frozenset[str]
    """The operators whose full name is also a switch tag."""


class Registrations(NamedTuple):
    """The names that a binary registers, and why each other name in it does not count."""

    names: frozenset[str]
    rejected: Mapping[str, str]


def find_registrations(image: Image, sought: Sought) -> Registrations:
    """Search the image once for all the names, and look closer only at those in doubt."""
    places = find_strings(image, {*sought.operators, *sought.backends, _SWITCH_MESSAGE})
    messages = places.pop(_SWITCH_MESSAGE, [])
    whole = {name for name, found in places.items() if any(place.whole for place in found)}
    if image.role is Role.OBJECT:
        return _in_object(image, whole, sought, has_switch=bool(messages))
    tags = places.keys() & sought.switch_tags
    tails = places.keys() - whole - tags
    plain = {name: places[name] for name in whole - tags}
    if not image.placed and (tags or tails):
        base = load_address(image, _targets(plain, plain.keys() & sought.operators))
        image = image._replace(regions=(Region(base, image.file),))
        places = {name: _moved(found, base) for name, found in places.items()}
        messages = _moved(messages, base)
    names = {*plain, *_referred_to(image, _targets(places, tails))}
    names |= _in_tables(image, _targets(places, tags))
    if tags - names and _has_runtime(image):
        others = _targets(places, names & sought.operators - tags)
        names |= _in_registering_code(image, _targets(places, tags - names), others, messages)
    rejected = {name: ONLY_A_TAG if name in tags else ONLY_A_TAIL for name in places.keys() - names}
    return Registrations(frozenset(names), rejected)


def _in_object(image: Image, names: set[str], sought: Sought, *, has_switch: bool) -> Registrations:
    """No linker has merged an object's strings, and one that registers names the function."""
    tags = names & (sought.operators if has_switch else sought.switch_tags)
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
    pointers = pointers_to(image, tags)
    return {tags[pointer.target] for pointer in pointers if _starts_a_kernel(pointer, image)}


def _starts_a_kernel(name: Reference, image: Image) -> bool:
    """A `Kernel` is three pointers: its name, a key that is null, and its function."""
    if name.region.relocations:
        # A relocation is a place, a type and the pointer. A null pointer has no relocation.
        place, next_place = word_after(name, -2, image), word_after(name, 1, image)
        has_no_key = place is not None and next_place == place + 2 * image.pointer_size
        function = word_after(name, 3, image)
    else:
        has_no_key, function = word_after(name, 1, image) == 0, word_after(name, 2, image)
    return has_no_key and bool(function) and points_to_code(function or 0, image)


def _in_registering_code(
    image: Image, tags: dict[int, str], operators: dict[int, str], messages: list[StringPlace]
) -> set[str]:
    """Return the names that code puts in a table, as before 1.2 and with manual registration.

    Such code refers to one operator's name after another. A switch refers to its message instead.
    """
    if not operators:
        return set()
    neighbours = {*operators, *(place.address for place in messages)}
    targets = {*neighbours, *tags}
    references = [
        reference
        for reference in (*pointers_to(image, targets), *instructions_to(image, targets))
        if reference.region.executable
    ]
    others = [reference for reference in references if reference.target in neighbours]
    reach = _ENTRY_CODE_BYTES * len(set(tags.values()))
    names = set()
    for tag in (reference for reference in references if reference.target in tags):
        distances = ((abs(other.address - tag.address), other.target) for other in others)
        distance, nearest = min(distances, default=(0, -1))
        if distance <= reach and nearest in operators:
            names.add(tags[tag.target])
    return names
