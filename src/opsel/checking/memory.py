"""Does each model fit the pools that the build sized from `opsel_memory.h`?"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from opsel.binary.image import BinaryRole
from opsel.builds.shipped import ShippedBuild
from opsel.checking.question import MEMORY_ASSUMED, OWN_LOADER_ASSUMED, Question
from opsel.checking.result import Doubt, Finding, Gap
from opsel.pte.memory import MethodMemory, largest, layouts_of, program_memory

_IF_ENOUGH = f"If the application has that much, pass --assume {MEMORY_ASSUMED}."


def memory_findings(question: Question) -> Iterator[Finding]:
    """A shortfall is a gap if a binary includes the header, and a doubt if one may."""
    build = question.build
    included = [pools for binary in build.binaries for pools in binary.header_pools if pools]
    # The loaders that `opsel embed` writes have sizes of their own.
    is_own = OWN_LOADER_ASSUMED in question.assumed
    records = (found.record for found in build.records if is_own or not found.record.built_in)
    recorded = [record.pools for record in records if record.pools]
    if not included and (not recorded or _shows_every_header(build)):
        return
    widths = build.widths
    for model, needs in _needs(question):
        if needs is None:
            problem = "its pools were computed for another release than the build's"
            doubt = Doubt("memory", problem, "Give the build's --executorch-version.", (model,))
        else:
            short = [_shortfall(needs, pools, at) for pools in included + recorded for at in widths]
            if included and all(short[: len(included) * len(widths)]):
                fix = "Rebuild with the model selected, so that opsel_memory.h grows."
                yield Gap("memory", model, short[0], fix)
                continue
            if not any(short):
                continue
            fix = _IF_ENOUGH if included else f"Pass the linked executable. {_IF_ENOUGH}"
            doubt = Doubt("memory", next(filter(None, short)), fix, (model,))
        if MEMORY_ASSUMED not in question.assumed:
            yield doubt


def _shows_every_header(build: ShippedBuild) -> bool:
    """Return whether these are all of a program's binaries, and each would show the header."""
    is_whole = any(binary.role is BinaryRole.PROGRAM or binary.abi for binary in build.binaries)
    can_tell = not any(None in binary.header_pools for binary in build.binaries)
    return is_whole and can_tell and any(binary.records for binary in build.binaries)


def _needs(question: Question) -> Iterator[tuple[str, MethodMemory | None]]:
    """Yield each model with what it needs on the build's release, or `None` if that is unknown."""
    loaded, records = question.loaded, question.build.records
    ours = loaded.catalog.release.versions
    theirs = records[0].catalog.release.versions if records else ours
    models = dict(loaded.programs)
    for name, methods in loaded.memory:
        if layouts_of(theirs) == layouts_of(ours):
            yield from ((name, needs) for needs in [largest(methods)] if needs)
        else:
            yield name, largest(program_memory(models[name], theirs)) if name in models else None
    yield from (("the selection", found.pools) for found in loaded.builds if found.pools)


def _shortfall(needs: MethodMemory, pools: MethodMemory, width: int) -> str:
    """Return `needs 2,592 planned bytes, and opsel_memory.h has 352`, or "" if all fits."""
    buffers = zip_longest(needs.planned_buffers, pools.planned_buffers, fillvalue=0)
    sizes: Sequence[tuple[str, int, int]] = [
        ("planned bytes", sum(needs.planned_buffers), sum(pools.planned_buffers)),
        *((f"bytes in planned buffer {number}", *pair) for number, pair in enumerate(buffers)),
        ("bytes of the method pool", needs.pool[width], pools.pool[width]),
        ("bytes of the temp pool", needs.load_temp[width], pools.load_temp[width]),
    ]
    for what, needed, given in sizes:
        if needed > given:
            return f"needs {needed:,} {what}, and the build's opsel_memory.h has {given:,}"
    if needs.delegates and not pools.delegates:
        return "has a delegate, for which the build's opsel_memory.h leaves no room"
    return ""
