"""Finds the operators and delegates that a binary registers.

ExecuTorch registers a `Kernel {name, key, function}` and a `Backend {id, object}`. A name counts
if it is in such an entry, or if code builds one. It does not count as a bare string, which may be
a message, or the tag that a kernel passes to its dtype switch.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from opsel.binary.image import BinaryRole, Image, Region, holds
from opsel.binary.instructions import BRANCH, LITERAL, POOL_REACH, Reference
from opsel.binary.names import find_names
from opsel.binary.references import decode, instructions_to, pointers_to, stub_slots

KERNEL_WORDS = 3
"""The pointers in a `Kernel`."""

_SWITCH_MESSAGES = frozenset(
    ["Unhandled dtype %s for %s"]
    + [f"dtype '%{letters}' not selected for operator %s" for letters in ("d", "hd", "hhd")]
)
# The code that fills one entry takes at most about this many bytes.
_ENTRY_CODE_BYTES = 160
_INITIALISER_BYTES = 512
_LARGEST_RAW_IMAGE = 64 << 20


class Evidence(Enum):
    """What was found of a name, from the strongest to the weakest."""

    TABLE = "an entry of a table"
    CODE = "code that fills an entry"
    OBJECT = "a string in an object file that calls the registry"
    """An object's references are not followed, so this may be another string of that file."""
    STRING = "a bare string"


class Sighting(NamedTuple):
    """One place of a name. An operator has a `TABLE` sighting for each of its kernels."""

    name: str
    evidence: Evidence
    address: int
    """That of the entry, the instruction or the string."""
    function: int = 0
    """The kernel's function, for an operator in a table."""


def find_registrations(
    image: Image, operators: Set[str], backends: Set[str] = frozenset()
) -> list[Sighting]:
    """Return the strongest sightings of each of these names that the image holds.

    An operator that was not asked for is returned only if it is registered, and has an overload
    as in `acme::gate.out`: without one, any table of C++ names and functions would pass.
    """
    sought = frozenset({*operators, *backends})
    if image.role is BinaryRole.OBJECT:
        # Its sections all start at 0 until it is linked.
        apart = [region._replace(address=n << 32) for n, region in enumerate(image.regions)]
        image = replace(image, regions=apart)
    names = find_names(image, sought | _SWITCH_MESSAGES)
    names = {at: name for at, name in names.items() if name in sought or "." in name or " " in name}
    found: list[Sighting] = []
    if image.role is BinaryRole.OBJECT:
        for at, name in names.items():
            if name in sought and _calls_registry(image, is_backend=name in backends):
                found.append(Sighting(name, Evidence.OBJECT, at))
    elif image.placed or len(image.file) <= _LARGEST_RAW_IMAGE:
        if not image.placed:
            base = _load_address(image, names)
            image = replace(image, regions=[Region(base, image.file)])
            names = {base + at: name for at, name in names.items()}
        found = _in_linked(image, names, backends)
    seen = {sighting.name for sighting in found}
    bare = {name: at for at, name in names.items() if name in sought and name not in seen}
    return found + [Sighting(name, Evidence.STRING, at) for name, at in bare.items()]


def _calls_registry(image: Image, *, is_backend: bool) -> bool:
    return holds(image.file, b"register_backend" if is_backend else b"register_kernel")


def _in_linked(image: Image, names: Mapping[int, str], backends: Set[str]) -> list[Sighting]:
    pointers = pointers_to(image, names.keys())
    found = []
    for at, target in pointers.items():
        if names[target] in backends:
            if _is_backend_entry(image, at, target):
                found.append(Sighting(names[target], Evidence.TABLE, at))
        elif names[target] not in _SWITCH_MESSAGES and (function := _kernel_function(image, at)):
            found.append(Sighting(names[target], Evidence.TABLE, at, function))
    in_tables = {sighting.name for sighting in found}
    # Vectorised code loads a name from a pointer in a pool of constants.
    rest = {**names, **{at: names[target] for at, target in pointers.items()}}
    rest = {at: name for at, name in rest.items() if name not in in_tables}
    if set(rest.values()) <= _SWITCH_MESSAGES:
        return found
    return found + list(_in_code(image, rest, backends))


def _entries(image: Image, at: int, count: int) -> Iterator[list[int]]:
    """Yield the `count` pointers after the one at `at`. A flash image may have either width."""
    for view in [image] if image.machine else [image, replace(image, pointer_size=8)]:
        if len(words := view.words(at, count + 1)) > count and at % view.pointer_size == 0:
            yield [word & image.address_mask for word in words[1:]]


def _kernel_function(image: Image, at: int) -> int | None:
    """Return the function of the `Kernel` at this address, whose key is null or `v1/...`."""
    for key, function in _entries(image, at, KERNEL_WORDS - 1):
        if (not key or image.text(key).startswith("v1")) and _is_function(image, function):
            return function
    return None


def _is_function(image: Image, address: int) -> bool:
    # Strings may share a section with code, as they do in most firmware.
    region = image.region_at(address)
    return bool(address and region and region.executable and len(image.text(address)) <= 8)


def _is_backend_entry(image: Image, at: int, name_at: int) -> bool:
    """Return whether the id at `at` is followed by a pointer to an object in RAM."""
    if any(found[1:] == (name_at, LITERAL) for found in _code_around(image, at, POOL_REACH)):
        return False  # A literal pool looks the same, with any variable after the id.
    for (instance,) in _entries(image, at, 1):
        if image.elf and image.elf.sections:
            return any(
                s.writable and 0 <= instance - s.address < s.size for s in image.elf.sections
            )
        if instance > 0xFFF and instance % 4 == 0 and not image.text(instance):
            return not _is_function(image, instance)
    return False


def _code_around(image: Image, address: int, reach: int) -> list[Reference]:
    """Return what the instructions within `reach` of an address refer to."""
    region = image.region_at(address)
    if region is None or not region.executable:
        return []
    start = max(region.address, address - reach - _ENTRY_CODE_BYTES & ~63)
    pool = POOL_REACH if image.machine in ("arm", None) else 0
    found = decode(image, bytes(image.read(start, address - start + reach + pool)), start)
    return [reference for reference in found if abs(reference[0] - address) <= reach]


def _in_code(image: Image, names: Mapping[int, str], backends: Set[str]) -> Iterator[Sighting]:
    """Find the entries that code builds, as `EXECUTORCH_LIBRARY` and releases before 1.2 do.

    Such code takes the address of one function for each name. It also fills several entries in a
    row, or calls the registry, or is a static initialiser.
    """
    sites = {site: names[target] for site, target, _ in instructions_to(image, names.keys())}
    messages = [site for site, name in sites.items() if name in _SWITCH_MESSAGES]
    callees = _registry_functions(image) if len(sites) > len(messages) else {}
    is_name: dict[int, bool] = {}
    registering, branches = set(), set()
    for site in sites.keys() - messages:
        around = _code_around(image, site, _ENTRY_CODE_BYTES)
        calls = sorted((at, to) for at, to, kind in around if kind == BRANCH and at > site)
        called = [callees.get(to, "") for _, to in calls if _is_function(image, to)]
        if ("backend" if sites[site] in backends else "boxed") in "".join(called[:1]):
            yield Sighting(sites[site], Evidence.CODE, site)
            continue
        taken = [at for at, to, kind in around if kind != BRANCH and _leads_to_function(image, to)]
        after = bisect_left(messages, site)
        nearest = min(
            [*taken, *messages[max(0, after - 1) : after + 1]],
            key=lambda at: abs(at - site),
            default=0,
        )
        if sites[site] not in backends and nearest in taken:
            branches |= {at for at, _ in calls}
            is_name |= {**dict.fromkeys(taken, False), site: True}
            registering |= {site} if any(called) else set()
    paired, starts = _paired(is_name, branches), _initialisers(image)
    for number, site in enumerate(paired):
        beside = paired[max(0, number - 1) : number + 2]
        in_a_row = any(0 < abs(site - other) <= _ENTRY_CODE_BYTES for other in beside)
        at_start_up = any(0 <= site - start <= _INITIALISER_BYTES for start in starts)
        if in_a_row or at_start_up or site in registering:
            yield Sighting(sites[site], Evidence.CODE, site)


def _paired(is_name: Mapping[int, bool], branches: Set[int]) -> list[int]:
    """Pair names with functions as brackets are paired, and return the names that have one.

    Pairs with no branch between them come first: a name that is printed is followed by a call.
    """
    left = set(is_name)
    gaps = {at + 1 for at, after in pairwise(sorted(left)) if after - at > 4 * _ENTRY_CODE_BYTES}
    for barriers in (branches | gaps, gaps):
        waiting: list[int] = []
        for site in sorted(left | barriers):
            if site not in left:
                waiting.clear()
            if waiting and is_name[waiting[-1]] != is_name[site]:
                left -= {site, waiting.pop()}
            elif site in left:
                waiting.append(site)
    return sorted(site for site in is_name.keys() - left if is_name[site])


def _leads_to_function(image: Image, address: int) -> bool:
    """Return whether this is a function, or a pointer to one in a pool of constants."""
    return any(_is_function(image, at) for at in (address, *image.words(address, 1)))


def _registry_functions(image: Image) -> dict[int, str]:
    """Return the symbols of the functions that register, by address and by their stub's address."""
    if image.elf is None:
        return {}
    marks = ("register_kernel", "register_backend", "make_boxed_kernel")
    symbols = (*image.elf.symbols(), *image.elf.symbols(dynamic=True))
    thumb_bit = image.machine == "arm"
    found = {s.address & ~thumb_bit: s.name for s in symbols if any(m in s.name for m in marks)}
    found.pop(0, None)
    targets = {stub: image.words(slot, 1) for stub, slot in stub_slots(image)}
    return found | {stub: found[to[0]] for stub, to in targets.items() if to and to[0] in found}


def _initialisers(image: Image) -> list[int]:
    """Return the addresses of the functions that run before `main`."""
    return [
        (at & image.address_mask) & ~1
        for address, size, width in image.initialisers
        for at in replace(image, pointer_size=width).words(address, size // width)
    ]


def _load_address(image: Image, names: Mapping[int, str]) -> int:
    """Return the address, a multiple of 256, at which most of the names have a pointer to them.

    One name is too few to tell by. It must then be in a kernel's entry, at a multiple of 4,096.
    """
    voters = list({name: at for at, name in names.items()}.values())[-64:]
    words = set(image.words(0, len(image.file) // 4)) if voters else set()
    votes = Counter(word - at for at in voters for word in words if (word - at) % 256 == 0)
    for base, count in sorted(votes.items(), key=lambda vote: (-vote[1], vote[0]))[:256]:
        placed = replace(image, regions=[Region(base, image.file)])
        if base >= 0 and count >= 2 and 2 * count > len(voters):
            return base
        if base >= 0 and base % 4096 == 0:
            pointers = pointers_to(placed, {base + at for at in voters})
            if any(_kernel_function(placed, at) for at in pointers):
                return base
    return 0
