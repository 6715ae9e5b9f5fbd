"""What the user's own kernel sources say: their dtype switches, and which files are needed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from opsel.cxx.references import References
from opsel.cxx.sources import SOURCE_SUFFIXES, kernel_files_among, read_sources, sources_under
from opsel.errors import Note
from opsel.executorch import tree
from opsel.executorch.catalog import Catalog
from opsel.executorch.names import ATEN
from opsel.executorch.switches import WHOLE_BUILD, DtypeTable, Switches
from opsel.files.terminal import some_of
from opsel.pruning.dtype_table import Scanned, dtype_table, switches_of, table_notes
from opsel.pruning.kernel_functions import kernel_functions, usual_functions
from opsel.pruning.scan.switches import UNREAD, Scan, SwitchScanner
from opsel.pruning.source_pruning import needed_sources
from opsel.selection.assignment import with_every_operator
from opsel.selection.loading import Loaded

MOST_NOTES = 5
"""How many different unread parts a scan reports. The rest are counted."""

_Functions = Mapping[str, set[str]]


class ScanResult(NamedTuple):
    scanned: Scanned
    """What the sources add to the shipped table."""
    notes: tuple[Note, ...]


class Pruned(NamedTuple):
    dropped: tuple[str, ...]
    """The sources that the selection can do without."""
    table: DtypeTable
    scanned: Scanned
    """What the sources add to the shipped table. Store it, so that `check` sees the same table."""
    notes: tuple[Note, ...]


class KernelCode(NamedTuple):
    """A set of sources, read once for all the questions that are asked of it."""

    references: References
    functions: _Functions
    """The functions of each known operator."""


def read_kernels(loaded: Loaded, paths: Sequence[str]) -> KernelCode:
    """Read the sources in `paths`, and those of the libraries in the user's ExecuTorch tree."""
    catalog = loaded.catalog
    folders = [os.path.join(loaded.base_dir, path) for path in paths]
    include_dirs = [os.path.abspath(path) for path in folders if os.path.isdir(path)]
    if catalog.root:
        root = os.path.abspath(catalog.root)
        folders += library_folders(root, (library.name for library in catalog.drawn_on))
        include_dirs += [root, os.path.join(root, "include")]
    # A folder of headers alone is of use beside other sources, and a mistake by itself.
    found = (sources_under(top, or_headers=len(folders) > 1) for top in folders)
    sources = read_sources(chain.from_iterable(map(kernel_files_among, found)), include_dirs)
    return KernelCode(References(sources), kernel_functions(catalog, sources, folders, ()))


def library_folders(root: str, libraries: Iterable[str]) -> list[str]:
    """Return the folders of a tree that hold these libraries' sources."""
    # Every other library calls the portable one's helpers.
    names = {*libraries, "portable"}
    places = (place for name, place in tree.LIBRARIES.items() if name in names)
    return list(filter(_holds_sources, (os.path.join(root, place.sources) for place in places)))


def scan_kernels(loaded: Loaded, paths: Sequence[str]) -> ScanResult:
    """Read the dtype switches in `paths`, and in the user's ExecuTorch tree."""
    return scan_switches(loaded, read_kernels(loaded, paths))


def prune(
    loaded: Loaded,
    paths: Sequence[str],
    *,
    always_kept: Sequence[str] = (),
    include_dirs: Sequence[str] = (),
    top_folders: Sequence[str] = (),
    yaml_paths: Sequence[str] = (),
    unreadable: Sequence[str] = (),
    forced_includes: Sequence[str] = (),
    definitions: Sequence[str] = (),
) -> Pruned:
    """Return which of `paths` the selection can do without, and a dtype table that suits all.

    `always_kept` are compiled anyway, and so is what they call. Kernel-library YAMLs are looked for
    in `top_folders`, or given as `yaml_paths`. `unreadable` names the build's sources that do not
    exist yet; they may call anything, so no file is dropped. The last two are the compiler's
    `-include` and `-D` arguments.
    """
    selection, catalog = loaded.selection, loaded.catalog
    readable = [
        path
        for path in (*paths, *always_kept)
        if path.endswith(SOURCE_SUFFIXES) and os.path.isfile(path)
    ]
    sources = read_sources(
        readable, include_dirs, forced_includes=forced_includes, definitions=definitions
    )
    code = KernelCode(
        References(sources), kernel_functions(catalog, sources, top_folders, yaml_paths)
    )
    scanned, notes = scan_switches(loaded, code, unreadable)
    table = dtype_table(selection, catalog, scanned)
    notes += tuple(table_notes(selection, catalog, scanned))
    if unreadable:
        return Pruned((), table, scanned, notes)
    needed = files_to_compile(loaded, code, always_kept)
    dropped = tuple(path for path in readable if os.path.normpath(path) not in needed)
    return Pruned(dropped, table, scanned, notes)


def files_to_compile(loaded: Loaded, code: KernelCode, always_kept: Sequence[str] = ()) -> set[str]:
    """Return the normalised path of each source that the selection needs."""
    selection, (references, functions) = loaded.selection, code
    if selection.include_all_operators:
        return references.sources.units.keys() - references.sources.companions
    return needed_sources(
        references,
        wanted={name for operator in selection.operators for name in functions.get(operator, ())},
        known=set().union(*functions.values()),
        kept=map(os.path.normpath, always_kept),
        all_located=all(
            _has_known_home(operator, loaded.catalog)
            or any(map(references.exporting, functions.get(operator, ())))
            for operator in selection.operators
        ),
    )


def _has_known_home(operator: str, catalog: Catalog) -> bool:
    """Return whether a known library has the operator's kernel.

    For an ATen operator the library must be a chosen one: anyone may implement it, under any name.
    """
    if operator.startswith(f"{ATEN}::"):
        return any(operator in library.kernels for library in (*catalog.chosen, catalog.prims))
    return bool(catalog.providers(operator))


def _holds_sources(folder: str) -> bool:
    """Tell a source tree's folder from an installed package's, which has no C++ in it."""
    return os.path.isdir(folder) and any(
        name.endswith(SOURCE_SUFFIXES) for name in os.listdir(folder)
    )


def scan_switches(loaded: Loaded, code: KernelCode, unreadable: Sequence[str] = ()) -> ScanResult:
    """Return what the code adds to the shipped table. `unreadable` is as for `prune`."""
    selection, catalog = loaded.selection, loaded.catalog
    references, functions = code
    if selection.every_operator is not None and selection.every_operator.any_dtype:
        return ScanResult({}, ())
    known = set().union(*functions.values())
    scanner = SwitchScanner(references, known)
    scanned: dict[str, Switches] = {}
    operators_by_cause: dict[str, list[str]] = defaultdict(list)
    case_macros: set[str] = set()
    for operator in with_every_operator(selection, catalog):
        shipped = catalog.switches(operator)
        own_schema = shipped is None and not operator.startswith(f"{ATEN}::")
        scan = _scan_operator(scanner, operator, functions, known, own_schema=own_schema)
        without = switches_of(operator, catalog)
        if scan is None and unreadable and (shipped is None or without != shipped):
            scan = Scan(UNREAD, (f"its kernel may be in {some_of(unreadable)}, not yet written",))
        together = switches_of(operator, catalog, scan.switches if scan else None)
        case_macros.update(without.case_macros if without else ())
        if scan and together != without:
            scanned[operator] = scan.switches
            for cause in scan.unseen:
                operators_by_cause[cause].append(operator)
    whole = scanner.whole_build(case_macros)
    if switches_of(WHOLE_BUILD, catalog, whole) != switches_of(WHOLE_BUILD, catalog):
        scanned[WHOLE_BUILD] = whole
    return ScanResult(scanned, _notes(operators_by_cause))


def _scan_operator(
    scanner: SwitchScanner,
    operator: str,
    functions: _Functions,
    known: set[str],
    *,
    own_schema: bool,
) -> Scan | None:
    if named := functions.get(operator):
        return scanner.scan(named, own_schema=own_schema)
    guessed = usual_functions(operator)
    scan = scanner.scan(guessed, own_schema=own_schema)
    # `acme::add.out` may well not be the `add_out` that another operator owns.
    if scan and not guessed.isdisjoint(known):
        return scan._replace(switches=scan.switches._replace(on_scalar=True, any_tag=True))
    return scan


def _notes(operators_by_cause: Mapping[str, list[str]]) -> tuple[Note, ...]:
    notes = [
        Note(f"{some_of(operators)} may use any dtype, since {cause}", warning=True)
        for cause, operators in sorted(operators_by_cause.items())[:MOST_NOTES]
    ]
    if notes:
        rest = len(operators_by_cause) - len(notes)
        more = f"{rest} more such causes are not shown. " if rest else ""
        advice = (
            "Where something was not found, pass its folder to "
            "--kernel-sources (KERNEL_SOURCES in CMake), or ExecuTorch's to --executorch-root"
        )
        notes.append(Note(more + advice))
    return tuple(notes)
