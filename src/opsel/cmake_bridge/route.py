"""Decides whether a build can serve a selection, for the CMake routes that register kernels.

`opsel_add_ops` and the hook say which route they are, which targets the build has, and which
built-in libraries it can compile.
"""

from opsel.cmake_bridge.request import Request
from opsel.errors import MissingKernelsError, Note, quoted
from opsel.executorch.backends import CMAKE_OPTIONS, CMAKE_TARGETS, WHEEL_TARGETS
from opsel.executorch.catalog import MACRO, PRIM, PROVIDED, named_libraries
from opsel.executorch.tree import LIBRARIES
from opsel.selection.assignment import MOST_WARNINGS, Assignment, assign
from opsel.selection.loading import Loaded

_LIBRARY_OPTIONS = {
    **{name: place.cmake_option for name, place in LIBRARIES.items()},
    MACRO: "EXECUTORCH_BUILD_KERNELS_LLM",
}


def route_links(request: Request, loaded: Loaded) -> list[str]:
    """Return the targets that register themselves and must be linked.

    Raises `MissingKernelsError` if the build lacks something that the selection needs.
    """
    if not request.one("route"):
        return []
    catalog = loaded.catalog
    whole = named_libraries(request.items("LINKED_WHOLE"), catalog, loaded.base_dir)
    assignment = assign(loaded.selection, catalog, whole)
    offered = {PRIM, PROVIDED, MACRO, *(library.name for library in (*catalog.chosen, *whole))}
    lacking = _lacking_kernels(request, loaded, assignment, offered)

    needed = {
        delegate: catalog.backend_target(delegate)
        for delegate in loaded.selection.backends
        if delegate not in catalog.provided
    }
    if assignment.share(MACRO) and MACRO not in (library.name for library in whole):
        needed[", ".join(assignment.share(MACRO))] = MACRO
    links, unlinked = _find_targets(request, needed)
    lacking += unlinked
    if lacking:
        shown = lacking[:MOST_WARNINGS]
        if len(lacking) > len(shown):
            shown.append(f"And {len(lacking) - len(shown):,} more.")
        raise MissingKernelsError("this build cannot run the selection", hint="\n".join(shown))
    return links


def unused_delegates(request: Request, loaded: Loaded) -> list[Note]:
    """Name each delegate that this build compiles and no selected model uses, with its option."""
    selection = loaded.selection
    if request.one("prebuilt") or selection.include_all_operators or not loaded.pools:
        return []
    used, targets = {*selection.backends, *loaded.catalog.provided}, request.raw("targets")
    return [
        Note(f"no selected model uses {name}. -D{CMAKE_OPTIONS[name]}=OFF leaves it out")
        for name, target in CMAKE_TARGETS.items()
        if target in targets and name not in used
    ]


def _lacking_kernels(
    request: Request, loaded: Loaded, assignment: Assignment, offered: set[str]
) -> list[str]:
    """Return a sentence for each operator that no library of this build has."""
    lines = [
        f"{operator}: {_how_to_get(request, placement.library.name)}"
        for operator, placement in assignment.placed.items()
        if placement.library.name not in offered
    ]
    if loaded.selection.include_all_operators and not loaded.catalog.chosen:
        lines.append(f"Y: {_how_to_get(request, 'portable')}")
    for gap in () if request.raw("ALLOW_GAPS") else assignment.unplaced:
        if built_in := [name for name in gap.available_in if name in _LIBRARY_OPTIONS]:
            lines.append(f"{gap.operator}: {_how_to_get(request, built_in[0])}")
        elif loaded.catalog.providers(gap.operator) or loaded.catalog.elsewhere(gap.operator):
            lines.append(f"{gap.operator}: {gap.problem}. {gap.fix}")
        else:
            own = "give your library to opsel_add_ops as LIBRARY <yaml> <target>"
            lines.append(
                f"{gap.operator}: no library has a kernel for it. If you have one, {own}. "
                f"If your own code registers it, {_declare(request, gap.operator)}."
            )
    return lines


def _how_to_get(request: Request, library: str) -> str:
    if library in request.raw("available"):
        return f"{library} has it. Add {library} to KERNELS."
    option = f"ExecuTorch with -D{_LIBRARY_OPTIONS[library]}=ON"
    if not request.one("prebuilt"):
        return f"{library} has it. Configure {option}."
    if library in LIBRARIES and LIBRARIES[library].standalone:
        return f"{library} has it. Set EXECUTORCH_ROOT to a source tree of the runtime's release."
    return f"{library} has it. Install {option}, and set EXECUTORCH_ROOT to its source tree."


def _find_targets(request: Request, needed: dict[str, str | None]) -> tuple[list[str], list[str]]:
    """Return the targets that register what is `needed`, and a sentence for each that is absent."""
    links, absent = [], []
    targets = request.raw("targets")
    for name, stock in needed.items():
        found = [target for target in (stock, WHEEL_TARGETS.get(name)) if target in targets]
        option = _LIBRARY_OPTIONS[MACRO] if stock == MACRO else CMAKE_OPTIONS.get(name)
        declare = "add LINKED_WHOLE custom_ops" if stock == MACRO else _declare(request, name)
        if not found:
            cause = (
                f"{name}: this build has no target {stock}. Build ExecuTorch with -D{option}=ON."
                if stock
                else f"{quoted(name)} is not one of ExecuTorch's delegates."
            )
            absent.append(f"{cause} If you link it yourself, {declare}.")
        elif request.one("at_build_time") and request.one("route") == "add_ops":
            absent.append(
                f"{name}: the link line was fixed before the model existed. "
                f"Link {found[0]} yourself, and {declare}."
            )
        else:
            links.append(str(found[0]))
    return links, absent


def _declare(request: Request, name: str) -> str:
    if request.one("route") == "add_ops":
        return f"add PROVIDED {name}"
    return f'add "PROVIDED;{name}" to OPSEL_SELECT_OPTIONS'
