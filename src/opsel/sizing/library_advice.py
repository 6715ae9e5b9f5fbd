"""Advice on the large parts of the C and C++ libraries, and on what pulls each of them in."""

import re
from collections.abc import Iterator

from opsel.files.terminal import some_of
from opsel.sizing.assignment import LIBRARIES, Assigned
from opsel.sizing.origins import origin, short_file
from opsel.sizing.pieces import Piece
from opsel.sizing.results import Advice

WORTH_SAYING = 256
"""A part of a library that takes fewer bytes than this gets no advice."""

_PRINTF = r"_*(?:[a-z_]*printf(?:_r|_internal|_float|_i|_common|_chk)?|dtoa_r)$"
_UNWINDER = r"__gxx_personality|_*(?:gnu_)?Unwind_|__aeabi_unwind_cpp|__gnu_unwind_|__cxa_throw$"
_HEAP = r"_*(?:(?:m|c|re)alloc|free)(?:_r)?$"
_POSIX_PAL = "the POSIX PAL"
# ExecuTorch caches the PAL's path at the first configure, and then ignores this option.
_MINIMAL_PAL = "Set EXECUTORCH_PAL_DEFAULT=minimal, and configure afresh (cmake --fresh)."
_NANO = "Link with --specs=nano.specs"


def named(assigned: Assigned, pattern: str) -> set[int]:
    """Return the pieces whose name starts with a match of `pattern`."""
    matches = re.compile(pattern).match
    return {index for index, piece in enumerate(assigned.graph.pieces) if matches(piece.name)}


def library_advice(assigned: Assigned) -> Iterator[Advice]:
    """Yield advice on printf, the unwinder and the heap, where the binary holds them."""
    for topic, title, pattern, fix in (
        ("printf", "printf", _PRINTF, _printf_fix),
        ("unwinder", "the exception unwinder", _UNWINDER, _unwinder_fix),
        ("heap", "malloc", _HEAP, _heap_fix),
    ):
        members = {i for i in named(assigned, pattern) if assigned.origins[i] in LIBRARIES}
        freed = assigned.graph.freed_by(members) if members else members
        freed = {index for index in freed if assigned.origins[index] in LIBRARIES}
        if (flash := assigned.flash(freed)) >= WORTH_SAYING:
            callers = _callers(assigned, members) or _first_referrers(assigned, members)
            finding = f"{title} is linked"
            if callers:
                finding = f"{title} is pulled in by {some_of(callers)}"
            yield Advice(topic, finding, fix(assigned, callers), flash, assigned.ram(freed))


def _callers(assigned: Assigned, members: set[int]) -> list[str]:
    """Return the nearest code outside the libraries that leads to `members`."""
    graph = assigned.graph
    seen, waiting, found = set(members), list(members), set()
    while waiting:
        for user in graph.users[waiting.pop()]:
            if user in seen:
                continue
            seen.add(user)
            if assigned.origins[user] in LIBRARIES:
                waiting.append(user)
            elif graph.pieces[user].is_code:
                found.add(_describe(graph.pieces[user]))
    return sorted(found, key=lambda name: (name != _POSIX_PAL, name))


def _first_referrers(assigned: Assigned, members: set[int]) -> list[str]:
    """Return the files that pulled `members` in, by the map: unwind tables show no other trace."""
    pulls = assigned.linker_map.pulls if assigned.linker_map else {}
    found = set()
    for index in members:
        piece, symbol, seen = assigned.graph.pieces[index], "", set()
        while piece.file in pulls and piece.file not in seen:
            if origin(piece, mapped=True) not in LIBRARIES:
                break
            seen.add(piece.file)
            file, symbol = pulls[piece.file]
            piece = piece._replace(file=file, name="")
        if symbol:
            name = _describe(piece)
            found.add(name if name == _POSIX_PAL else f"{name} (by {symbol.partition('(')[0]})")
    return sorted(found, key=lambda name: (name != _POSIX_PAL, name))


def _describe(piece: Piece) -> str:
    file = short_file(piece.file)
    # Of ExecuTorch's own PALs, only the POSIX one calls the C library in a static program.
    is_default_pal = "posix.cpp" in file or (not file and piece.name.startswith("et_pal_"))
    if is_default_pal:
        return _POSIX_PAL
    return piece.name.removeprefix("executorch::runtime::") or file or "unnamed code"


def _is_full_newlib(assigned: Assigned) -> bool:
    """Return False for newlib-nano, which has `_printf_i` and lacks `__malloc_av_`."""
    return bool(named(assigned, "__malloc_av_$|_dtoa_r$")) and not named(assigned, "_printf_i$")


def _printf_fix(assigned: Assigned, callers: list[str]) -> str:
    fixes = [_MINIMAL_PAL] if _POSIX_PAL in callers else []
    if _is_full_newlib(assigned):
        fixes.append(f"{_NANO}, for a printf without floating point.")
    elif not fixes:
        fixes.append(
            "Without logging, the runtime needs only an snprintf that knows %s: "
            "define one, and remove the other calls."
        )
    return " ".join(fixes)


def _unwinder_fix(assigned: Assigned, callers: list[str]) -> str:
    fixes = [_MINIMAL_PAL] if _POSIX_PAL in callers else []
    fixes.append("Compile everything with -fno-exceptions.")
    if _is_full_newlib(assigned):
        fixes.append(f"{_NANO}, whose C++ library throws nothing.")
    return " ".join(fixes)


def _heap_fix(assigned: Assigned, callers: list[str]) -> str:
    if _is_full_newlib(assigned):
        return f"{_NANO}, for a smaller one."
    return (
        "If nothing allocates, define an empty operator delete: virtual destructors refer to it. "
        "printf brings malloc too."
    )
