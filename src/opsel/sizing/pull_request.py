"""The reports of `opsel size` for a pull request: a Markdown summary, and workflow annotations."""

from collections.abc import Iterator

from opsel.files.markup import Level, annotation, markdown, markdown_table
from opsel.pte.call_sites import site_text
from opsel.sizing.budgets import together
from opsel.sizing.report import (
    VERDICTS,
    advice_text,
    budget_text,
    changes_by_title,
    figure,
    telling_budgets,
    totals_text,
)
from opsel.sizing.results import Change, Size, Sized, Total

_LEVELS: dict[bool | None, Level] = {False: "error", None: "warning", True: "notice"}


def size_markdown(size: Size) -> str:
    """Return the verdicts, the changes, each file's totals and the advice."""
    blocks = [["### Size"]]
    blocks.append(
        [f"- {markdown(f'{VERDICTS[b.within]}: {budget_text(b)}')}" for b in telling_budgets(size)]
    )
    for growth in size.growths:
        for title, changes in changes_by_title(growth).items():
            blocks.append(markdown_table((title, "change", "before", "after"), map(_row, changes)))
        calls = (_first_call(change) for change in growth.operators if change.first_call)
        blocks.append([f"- {markdown(text)}" for text in (*calls, *growth.caveats)])
    rows = ((name, figure(s.flash_bytes), figure(s.ram_bytes)) for name, s in _totals(size))
    blocks.append(markdown_table(("file", "flash", "RAM"), rows))
    for name, program in size.programs.items():
        heading = [f"#### {markdown(f'Advice for {name}')}"] if program.advice else []
        advice = (f"{advice_text(item)} {item.fix}" for item in program.advice)
        blocks += [heading, [f"- {markdown(text)}" for text in advice]]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def size_github(size: Size) -> str:
    """Return an annotation for each verdict and total, and one where a new operator is called."""
    lines = [
        annotation(_LEVELS[budget.within], VERDICTS[budget.within], budget_text(budget))
        for budget in telling_budgets(size)
    ]
    lines.append(
        annotation("notice", "Size", *(f"{n}: {totals_text(s)}" for n, s in _totals(size)))
    )
    for growth in size.growths:
        title, changes = next(iter(changes_by_title(growth).items()))
        figures = (f"{change.name}: {figure(change.growth, '+')} bytes" for change in changes)
        lines.append(annotation("notice", title, *figures))
        for change in (change for change in growth.operators if change.first_call):
            source = change.first_call and change.first_call.source
            file, line = (source.file, source.line) if source else (None, None)
            lines.append(
                annotation("notice", change.name, _first_call(change), file=file, line=line)
            )
    return "\n".join(lines)


def _totals(size: Size) -> Iterator[tuple[str, Sized | Total]]:
    yield from size.programs.items()
    yield from size.models.items()
    if len(size.models) > 1:
        yield together(size), size.total


def _row(change: Change) -> tuple[str, ...]:
    return change.name, figure(change.growth, "+"), figure(change.old), figure(change.new)


def _first_call(change: Change) -> str:
    place = f", and is first called at {site_text(change.first_call)}" if change.first_call else ""
    return f"{change.name} is new, takes {figure(change.new)} bytes{place}"
