"""Places a workflow annotation at the calls that it is about."""

from collections.abc import Sequence

from opsel.files.markup import Level, annotation, in_checkout
from opsel.pte.call_sites import CallSite, site_text

_MOST_PLACES = 3
"""GitHub shows ten annotations of a level for each step, so one operator must not take them all."""


def call_annotations(
    level: Level, title: str, message: Sequence[str], calls: Sequence[CallSite]
) -> list[str]:
    """Annotate each call's PyTorch source line, or its model if that is not in the checkout."""
    places: dict[tuple[str, int | None], CallSite] = {}
    for call in calls:
        source = call.source if call.source and in_checkout(call.source.file) else None
        places.setdefault((source.file, source.line) if source else (call.model, None), call)
    return [
        annotation(level, title, *message, site_text(call), file=file, line=line)
        for (file, line), call in list(places.items())[:_MOST_PLACES]
    ] or [annotation(level, title, *message)]
