"""Adds up the pieces of a binary by group, by operator and by name."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from opsel.binary.image import BinaryRole
from opsel.binary.instructions import decoders_for
from opsel.emit.direct.symbols import operator_called_by
from opsel.sizing.assignment import LIBRARIES, Assigned
from opsel.sizing.operator_roots import WRAPPERS
from opsel.sizing.origins import short_file
from opsel.sizing.pieces import LOADER_TABLES, PADDING, Piece, is_from_lto
from opsel.sizing.results import Advice, Group, OperatorSize, Part, ProgramSize

_MAP_FLAG = "link with -Wl,-Map=FILE"


def program_size(assigned: Assigned, advice: list[Advice], map_file: str | None) -> ProgramSize:
    """Return the figures of a binary."""
    parts = _parts(assigned)
    delegates = {n: sum(p.flash for p in parts if p.operator == n) for n in assigned.delegates}
    return ProgramSize(
        _operators(assigned),
        dict(sorted(delegates.items(), key=lambda item: -item[1])),
        tuple(parts),
        tuple(advice),
        tuple(_caveats(assigned, parts)),
        map_file,
    )


def _parts(assigned: Assigned) -> list[Part]:
    flash: Counter[tuple[Group, str, str]] = Counter()
    ram: Counter[tuple[Group, str, str]] = Counter()
    for index, piece in enumerate(assigned.graph.pieces):
        group, owner = assigned.groups[index], assigned.owners.get(index, "")
        key = (group, owner, _label(piece, group, owner))
        flash[key] += piece.flash
        ram[key] += piece.ram
    parts = (Part(*key, size, ram[key]) for key, size in flash.items())
    return sorted(parts, key=lambda part: (-part.flash, -part.ram, part.name, part.operator))


def _label(piece: Piece, group: Group, owner: str) -> str:
    """Name a piece. A kernel is often inlined into a lambda, whose name says nothing of it."""
    if operator := operator_called_by(piece.name):
        return f"{operator} ({'kernel' if piece.is_code else 'arguments'})"
    is_nameless = piece.name.startswith(WRAPPERS) or (owner and not (piece.name or piece.file))
    if group in (Group.KERNELS, Group.PRIMS) and piece.is_code and is_nameless:
        return f"{owner} (kernel)" if owner else "(registration, and code that kernels share)"
    if piece.name:
        return piece.name
    if piece.file and not is_from_lto(piece.file):
        return f"({'code' if piece.is_code else 'data'} of {short_file(piece.file)})"
    return f"(unnamed, in {piece.section.name})"


def _operators(assigned: Assigned) -> dict[str, OperatorSize]:
    owned: dict[str, list[int]] = defaultdict(list)
    for index, name in assigned.owners.items():
        owned[name].append(index)
    sizes = {
        name: OperatorSize(
            assigned.flash(owned[name]) if roots else None,
            assigned.flash([at for at in owned[name] if assigned.origins[at] in LIBRARIES]),
            Group.PRIMS if name in assigned.prims else Group.KERNELS,
        )
        for name, roots in assigned.roots.items()
    }
    return dict(sorted(sizes.items(), key=lambda item: (-(item[1].bytes or 0), item[0])))


def _caveats(assigned: Assigned, parts: list[Part]) -> Iterator[str]:
    layout, image = assigned.layout, assigned.image
    if image.role is BinaryRole.OBJECT:
        yield (
            "These are upper bounds: the linker drops what nothing uses, and keeps one copy of "
            "each inline function. An operator's figure leaves out its helpers in other files."
        )
        return
    if not layout.has_symbols and not assigned.linker_map:
        yield (
            "The file is stripped, so much of it has no name or no group. Pass the file as it "
            f"was before `strip`, or {_MAP_FLAG} and pass that map."
        )
    elif not assigned.linker_map:
        yield f"With no linker map, libraries are told by their symbols' names: {_MAP_FLAG}."
    if layout.is_lto:
        yield (
            "Link-time optimisation moves code between functions and files. Inlined code counts "
            "with its caller, so the application's figure may hold a part of the runtime."
        )
    if not decoders_for(image):
        yield (
            f"opsel cannot follow calls in {image.machine} code, so an operator's figure leaves "
            "out its helpers in other files, and may be well below what leaving it out saves."
        )
    others = (part for part in parts if part.group is Group.OTHER)
    if unassigned := sum(
        part.flash for part in others if part.name not in (PADDING, LOADER_TABLES)
    ):
        yield f"{unassigned:,} bytes of flash could not be assigned, and are counted as other."
    if image.needed:
        yield f"The shared libraries that it loads are not counted: {', '.join(image.needed[:20])}."
    if not assigned.roots and not assigned.delegates:
        yield "No registered operator was found in it."
