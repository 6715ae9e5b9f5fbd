"""`opsel.check`: will a selection run on some kernel libraries, or on a build?"""

from collections.abc import Iterable

from opsel.checking.calls import library_findings
from opsel.checking.explained_logs import explain_logs
from opsel.checking.question import ASSUMPTIONS
from opsel.checking.result import Check
from opsel.checking.summing import add_up
from opsel.errors import OpselError, quoted
from opsel.files.reading import Readable, path_list
from opsel.selection.assignment import assign
from opsel.selection.loading import Loaded, as_loaded
from opsel.selection.selectors.arguments import Selector


def check(
    loaded: Loaded | Selector,
    against: Iterable[Readable] | Readable = (),
    *,
    assume: Iterable[str] | str = (),
) -> Check:
    """Return whether the selection runs on the loaded libraries, or on the build `against`.

    That build is any mix of stored selections, other selectors, binaries, archives and folders.
    `assume` states facts that opsel cannot see, as `--assume` does. A gap lists its calls if the
    models were loaded with `keep_programs`.
    """
    loaded = as_loaded(loaded)
    assumed = tuple(dict.fromkeys([assume] if isinstance(assume, str) else assume))
    for word in set(assumed).difference(ASSUMPTIONS):
        hint = f"Choose from {', '.join(ASSUMPTIONS)}."
        raise OpselError(f"cannot assume {quoted(word)}", hint=hint)
    if parts := path_list(against):
        from opsel.checking.against import check_builds

        found = check_builds(loaded, parts, assumed)
    else:
        found = _check_libraries(loaded, assumed)
    empty = ["the selection is empty, so nothing was checked"] if is_empty(loaded) else []
    return found._replace(warnings=(*found.warnings, *empty))


def is_empty(loaded: Loaded) -> bool:
    """Return whether the selectors gave nothing. A model without operators is something."""
    selection = loaded.selection
    named = selection.operators or selection.backends or selection.include_all_operators
    return not (named or loaded.memory or loaded.builds or loaded.log_errors)


def _check_libraries(loaded: Loaded, assumed: tuple[str, ...]) -> Check:
    catalog = loaded.catalog
    assignment = assign(loaded.selection, catalog)
    findings = library_findings(loaded, assignment, assumed)
    found = add_up(loaded, {"": findings}, [(assignment, catalog)])
    every = loaded.selection.include_all_operators
    return found._replace(
        notes=(*found.notes, *(["Y names no operator. Pass the models that must run."] * every)),
        not_checked=("what is linked", *found.not_checked),
        log_errors=tuple(explain_logs(loaded)),
        assumed=assumed,
    )
