"""`opsel.load`: reads any mix of selectors into one selection."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, NamedTuple

from opsel.errors import Note, quoted
from opsel.executorch.catalog import Catalog, load_catalog
from opsel.executorch.dtypes import DType, parse_dtype
from opsel.executorch.names import OperatorName, checked_name
from opsel.executorch.release import minor_version
from opsel.executorch.resolve import canonical_spelling
from opsel.executorch.switches import Switches
from opsel.executorch.tree import LIBRARIES
from opsel.files.reading import StrPath, path_list, recording
from opsel.pte.memory import MethodMemory, largest, layouts_of
from opsel.pte.model import Model
from opsel.selection.options import Option
from opsel.selection.selection import Selection
from opsel.selection.selectors.arguments import Selector, load_arguments
from opsel.selection.selectors.context import Context
from opsel.selection.stored.build import BuildRecord
from opsel.selection.stored.built_in import BuiltInModel

if TYPE_CHECKING:
    from opsel.logs.errors import LoggedError


class Loaded(NamedTuple):
    """What `load` found. Pass it to the other functions."""

    selection: Selection
    catalog: Catalog
    notes: tuple[Note, ...]
    files: tuple[str, ...]
    """The absolute path of every file that was read."""
    folders: tuple[str, ...]
    programs: tuple[tuple[str, Model], ...]
    """Each model with its selector, if `keep_programs` was set."""
    base_dir: str = ""
    declared: frozenset[str] = frozenset()
    """The operators for which a selector, such as a kernel library's YAML, names a kernel."""
    memory: tuple[tuple[str, tuple[MethodMemory, ...]], ...] = ()
    """Each model's selector, with the memory that its methods need."""
    log_errors: tuple["LoggedError", ...] = ()
    """Every error that the device logs among the selectors report."""
    builds: tuple[BuildRecord, ...] = ()
    """What each stored selection among the selectors recorded of its build."""
    target_scan: Mapping[str, Switches] | None = None
    """The dtype switches in the sources that CMake prunes. The build records these."""
    pools: MethodMemory | None = None
    """Enough memory for any one method. `None` if there is none, or one's needs are unknown."""
    built_in: tuple[BuiltInModel, ...] = ()
    """The models that are being embedded. The build records these."""


def load(
    *selectors: Selector,
    kernels: Annotated[
        Iterable[StrPath],
        Option(
            "A kernel library to draw on: portable, optimized, quantized, cortex_m, a YAML "
            "file, or NAME=YAML. Repeat it, strongest first.",
            "NAME|YAML",
        ),
    ] = (),
    executorch_root: Annotated[
        StrPath | None, Option("Read the built-in libraries from this ExecuTorch tree.", "DIR")
    ] = None,
    dtypes: Annotated[
        Iterable[str | DType],
        Option(
            "Limit operators that are selected by name to these dtypes, such as Float,Long.", "LIST"
        ),
    ] = (),
    allow_unknown: Annotated[
        bool, Option("Accept aten:: names that PyTorch does not have.")
    ] = False,
    executorch_version: Annotated[
        str | None,
        Option("Use the tables of this ExecuTorch release, such as 1.6.0.", "VERSION"),
    ] = None,
    provided: Annotated[
        Iterable[str],
        Option("An operator or a delegate that your own code registers. Repeat it.", "NAME"),
    ] = (),
    base_dir: StrPath = "",
    skip_folder: StrPath | None = None,
    keep_programs: bool = False,
    progress: Callable[[int, str], None] | None = None,
) -> Loaded:
    """Detect each selector, read it, and take the union. Raises `OpselError` for bad input.

    `kernels` are library names or YAML paths, strongest first. `dtypes` limits the operators that
    are selected without dtypes of their own. Relative paths start at `base_dir`. A folder selector
    does not descend into `skip_folder`. `progress` gets the count and name of each file read.
    """
    base = os.fspath(base_dir)
    root = os.fspath(executorch_root) if executorch_root else None
    catalog = load_catalog(path_list(kernels), root, base, executorch_version)
    context = Context(
        catalog._replace(provided=_parse_provided(provided)),
        allow_unknown=allow_unknown,
        dtypes=_parse_dtypes([dtypes] if isinstance(dtypes, str) else dtypes),
        keep_programs=keep_programs,
        skip_folder=os.fspath(skip_folder) if skip_folder else None,
        progress=progress,
    )
    if executorch_version and minor_version(executorch_version) not in catalog.release.versions:
        text = f"the tree is {catalog.release.label}, so {quoted(executorch_version)} is not used"
        context.notes.append(Note(text, warning=True))
    return load_in(context, selectors, base)


def as_loaded(given: Loaded | Selector) -> Loaded:
    """Return what `load` returned as it is. Load one selector, and keep its models' calls."""
    return given if isinstance(given, Loaded) else load(given, keep_programs=True)


def load_in(context: Context, selectors: Iterable[Selector], base_dir: str = "") -> Loaded:
    """Load selectors under a context that the caller made and reads afterwards."""
    with recording() as record:
        selection = load_arguments(selectors, base_dir, context)
    builds = tuple(stored.build for stored in context.stored if stored.build)
    return Loaded(
        selection,
        context.catalog,
        tuple(dict.fromkeys(context.notes)),
        tuple(sorted({*record.files, *context.catalog.files})),
        tuple(sorted(record.folders)),
        tuple(context.programs),
        base_dir,
        frozenset(context.declared).union(*(_had_kernels(build) for build in builds)),
        tuple(context.memory),
        tuple(context.log_errors),
        builds,
        pools=_pools(context),
    )


def _had_kernels(build: BuildRecord) -> set[str]:
    """Return the operators that a stored build took from the user's own libraries or code."""
    own = (library for library in (*build.chosen, *build.whole) if library.name not in LIBRARIES)
    return set(build.provided).union(*(library.kernels for library in own))


def _pools(context: Context) -> MethodMemory | None:
    """A stored selection stands for its models, if it has their sizes for this release."""
    needs = [method for _, methods in context.memory for method in methods]
    layouts = layouts_of(context.catalog.release.versions)
    for stored in context.stored:
        build, uses = stored.build, stored.operators.values()
        if build and build.pools and layouts <= layouts_of(build.release):
            needs.append(build.pools)
        elif any(facts.observed for use in uses for facts in use.keys.values()):
            return None
    return largest(needs)


def _parse_dtypes(dtypes: Iterable[str | DType]) -> list[DType]:
    names = (dtype.name if isinstance(dtype, DType) else dtype for dtype in dtypes)
    return [parse_dtype(word) for word in _words(names)]


def _parse_provided(names: Iterable[str]) -> frozenset[str]:
    """A name with a namespace or an overload is an operator, and any other is a delegate's id."""
    provided = set()
    for word in _words([names] if isinstance(names, str) else names):
        if "::" in word or "." in word:
            word = str(OperatorName.split(canonical_spelling(checked_name(word))))
        provided.add(word)
    return frozenset(provided)


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in text.replace(";", " ").replace(",", " ").split()]
