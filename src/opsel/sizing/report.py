"""The report of `opsel size` for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from opsel.files.terminal import Style, counted, printable
from opsel.pte.call_sites import site_text, tensor_text
from opsel.sizing.results import (
    Advice,
    Budget,
    Change,
    Group,
    Growth,
    MethodSize,
    ModelSize,
    Port,
    ProgramSize,
    Size,
)

_WIDTH = 100
_BAR_WIDTH = 24
_NAME_WIDTH = 52
_MOST_ROWS = 10
_MOST_RAM_ROWS = 5
_MOST_PORTS = 8
_RAM_TITLE = "RAM, with only the stack and heap that the linker reserves"

_Row = tuple[str, int | None, str]
"""A name, its bytes, and a remark."""


def size_text(size: Size, style: Style, *, bar: str = "#") -> str:
    """Return the report. `bar` is the character that bars are drawn with."""
    blocks = [list(_model(name, model, style)) for name, model in size.models.items()]
    if size.models:
        blocks.append(["Not counted: the stack, and scratch memory that kernels take as they run."])
    for name, program in size.programs.items():
        blocks += _program(name, program, style, bar)
    if size.growth:
        blocks += _growth(size.growth, style)
    blocks.append([_budget(budget, style) for budget in size.budgets])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def advice_saving(advice: Advice) -> str:
    """Return, for example, `24,108 bytes of flash and 364 of RAM`."""
    if advice.flash_bytes and advice.ram_bytes:
        return f"{advice.flash_bytes:,} bytes of flash and {advice.ram_bytes:,} of RAM"
    if advice.flash_bytes:
        return f"{advice.flash_bytes:,} bytes of flash"
    return f"{advice.ram_bytes:,} bytes of RAM" if advice.ram_bytes else "size unknown"


def _model(name: str, model: ModelSize, style: Style) -> Iterator[str]:
    weights = f"{model.weight_bytes:,} bytes of weights"
    if model.stored_weight_bytes != model.weight_bytes:
        weights += f" (stored in {model.stored_weight_bytes:,})"
    yield f"{style.bold(name)}: {counted(model.file_bytes, 'byte')}, with {weights}"
    if model.delegate_bytes:
        yield f"  {model.delegate_bytes:,} bytes are delegates' blobs, which may hold more weights"
    if model.external_weight_bytes:
        yield f"  {model.external_weight_bytes:,} more bytes of weights are in a .ptd file"
    for method_name, method in model.methods.items():
        yield f"  method {style.bold(method_name)}"
        for label, text in _method(method, model.pointer_size):
            yield printable(f"    {label:<17}{text}")


def _method(method: MethodSize, pointer: int) -> Iterator[tuple[str, str]]:
    for label, ports in (("input", method.inputs), ("output", method.outputs)):
        for number, port in enumerate(ports[:_MOST_PORTS]):
            yield f"{label} {number}", _port(port)
        if rest := ports[_MOST_PORTS:]:
            yield "", f"and {len(rest):,} more, of {sum(port.bytes for port in rest):,} bytes"
    planned = f"{method.planned_bytes:,} bytes"
    if len(method.planned_buffers) > 1:
        planned += f" ({' + '.join(f'{size:,}' for size in method.planned_buffers)})"
    yield "planned buffers", planned
    (other,) = method.pool.keys() - {pointer}
    yield (
        "method pool",
        f"{method.pool[pointer]:,} bytes with {pointer}-byte pointers "
        f"({method.pool[other]:,} with {other}-byte)",
    )
    yield (
        "temp pool",
        f"{method.load_temp[pointer]:,} bytes for loading; "
        f"without one the method pool needs {method.pool_without_temp[pointer]:,}",
    )
    if method.delegates:
        yield "unknown", f"what {', '.join(method.delegates)} takes, from the pools or the heap"


def _port(port: Port) -> str:
    if port.tensor is None:
        return "not a tensor"
    text = f"{tensor_text(port.tensor)}, {counted(port.bytes, 'byte')}"
    return f"{text}, in memory that you give" if port.callers else text


def _program(name: str, program: ProgramSize, style: Style, bar: str) -> list[list[str]]:
    title = (
        f"{style.bold(name)}: {program.flash_bytes:,} bytes of flash, {program.ram_bytes:,} of RAM"
    )
    if program.map_file:
        title += printable(f" (map: {program.map_file})")

    def by_group(sizes: dict[str, int]) -> list[_Row]:
        ranked = sorted(sizes.items(), key=lambda item: -item[1])
        return [(Group(key).label, size, "") for key, size in ranked if size]

    largest: list[_Row] = [
        (part.name, part.flash, part.group.label)
        for part in program.parts
        if part.flash and not part.operator
    ]
    in_ram: list[_Row] = [
        (part.name, part.ram, part.group.label) for part in program.largest_in_ram(_MOST_RAM_ROWS)
    ]
    return [
        [title],
        _bars("flash", by_group(dict(program.groups)), style, bar),
        _bars(_RAM_TITLE, by_group(dict(program.ram_groups)), style, bar),
        _bars("operators, each with what only it needs", _operators(program), style, bar),
        _bars("largest outside the operators", largest[:_MOST_ROWS], style, bar),
        _bars("largest in RAM", in_ram, style, bar),
        _advice(program.advice, style),
        [line for caveat in program.caveats for line in _wrapped(caveat, "")],
    ]


def _operators(program: ProgramSize) -> list[_Row]:
    rows: list[_Row] = []
    for name, operator in program.operators.items():
        if operator.group is Group.KERNELS:
            library = f"{operator.library_bytes:,} in libraries" if operator.library_bytes else ""
            rows.append((name, operator.bytes, library))
    if len(unknown := [row for row in rows if row[1] is None]) > _MOST_ROWS:
        rows = [row for row in rows if row[1] is not None]
        rows.append((f"({len(unknown):,} operators, which --format json lists)", None, ""))
    known = sum(size or 0 for _, size, _ in rows)
    if shared := program.groups[Group.KERNELS.value] - known:
        rows.append(("(shared by kernels)", shared, ""))
    if prims := sum(operator.group is Group.PRIMS for operator in program.operators.values()):
        label = f"({counted(prims, 'prim operator')})"
        rows.append((label, program.groups[Group.PRIMS.value] or None, ""))
    return rows


def _bars(title: str, rows: Sequence[_Row], style: Style, bar: str) -> list[str]:
    if not rows:
        return []
    names = [_shortened(printable(name)) for name, _, _ in rows]
    figures = ["unknown" if size is None else f"{size:,}" for _, size, _ in rows]
    name_width, figure_width = max(map(len, names)), max(map(len, figures))
    largest = max(size or 1 for _, size, _ in rows)
    lines = [style.bold(title)]
    for name, figure, (_, size, remark) in zip(names, figures, rows, strict=True):
        drawn = bar * -(-(size or 0) * _BAR_WIDTH // largest)
        line = f"  {name:<{name_width}}  {figure:>{figure_width}}  {drawn:<{_BAR_WIDTH}}  "
        lines.append((line + style.dim(remark)).rstrip())
    return lines


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else "..." + name[3 - _NAME_WIDTH :]


def _advice(advice: Sequence[Advice], style: Style) -> list[str]:
    lines = [style.bold("advice")] if advice else []
    for item in advice:
        lines += _wrapped(f"{advice_saving(item)}: {item.finding}.", "  ")
        lines += _wrapped(item.fix, "    ")
    return lines


def _wrapped(text: str, indent: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, indent, indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(text))


def _growth(growth: Growth, style: Style) -> list[list[str]]:
    groups = [change._replace(name=Group(change.name).label) for change in growth.groups]
    largest = sorted(growth.parts, key=lambda change: -abs(change.growth or 0))[:_MOST_ROWS]
    operators = sorted(growth.operators, key=lambda change: -abs(change.growth or 0))
    hidden = operators[2 * _MOST_ROWS :]
    sections = (
        (f"since {growth.baseline}", growth.totals),
        ("groups that changed", groups),
        ("operators that changed", [change for change in growth.operators if change not in hidden]),
        ("largest changes by name", [change for change in growth.parts if change in largest]),
    )
    blocks = [[style.bold(title), *_changes(rows, style)] for title, rows in sections if rows]
    remarks = list(growth.caveats)
    if hidden:
        remarks.insert(0, f"--format json lists {len(hidden):,} smaller changes of operators.")
    return [*blocks, [line for remark in remarks for line in _wrapped(remark, "")]]


def _changes(changes: Sequence[Change], style: Style) -> Iterator[str]:
    def figure(size: int | None) -> str:
        return "unknown" if size is None else f"{size:,}"

    names = [_shortened(printable(change.name)) for change in changes]
    width = max(map(len, names))
    for name, change in zip(names, changes, strict=True):
        growth = f"{'unknown' if change.growth is None else format(change.growth, '+,'):>10}"
        if change.growth:
            growth = style.bad(growth) if change.growth > 0 else style.good(growth)
        yield f"  {name:<{width}}{growth}  ({figure(change.old)} -> {figure(change.new)})"
        if change.first_call:
            yield printable(f"    first called at {site_text(change.first_call)}")


def _budget(budget: Budget, style: Style) -> str:
    memory = "RAM" if budget.memory == "ram" else budget.memory
    start = f"{printable(budget.file)}: {budget.used:,} bytes of {memory}"
    room = budget.limit - budget.used
    if budget.within is False:
        return f"{style.bad('Over budget')}: {start}, {-room:,} over the limit of {budget.limit:,}"
    text = f"{start}, {room:,} under the limit of {budget.limit:,}"
    if budget.within:
        return f"{style.good('Within budget')}: {text}"
    return f"{style.caution('Undecided')}: {text}, without {printable(budget.unknown)}"
