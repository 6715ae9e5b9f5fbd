"""The report of `opsel size` for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from opsel.files.terminal import Style, counted, printable
from opsel.pte.call_sites import site_text, tensor_text
from opsel.sizing.budgets import together
from opsel.sizing.origins import SHADERS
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
    Sized,
    Total,
)

VERDICTS = {False: "Over budget", None: "Undecided", True: "Within budget"}
UNCOUNTED = "Not counted in a model's RAM: the stack, and memory that the model does not state."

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
    """Return the report: the verdicts, the changes, and then each binary and each model."""
    paint = {False: style.bad, None: style.caution, True: style.good}
    blocks = [
        [
            f"{paint[budget.within](VERDICTS[budget.within])}: {printable(budget_text(budget))}"
            for budget in telling_budgets(size)
        ]
    ]
    for growth in size.growths:
        blocks += _growth(growth, style)
    for name, program in size.programs.items():
        blocks += _program(name, program, style, bar)
    if len(size.models) > 1:
        blocks.append([f"{style.bold(together(size))}: {totals_text(size.total)}"])
    blocks += [list(_model(name, model, style)) for name, model in size.models.items()]
    caveats = [caveat for program in size.programs.values() for caveat in program.caveats]
    caveats += [UNCOUNTED] if size.models else []
    blocks.append([line for caveat in dict.fromkeys(caveats) for line in _wrapped(caveat, "")])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def telling_budgets(size: Size) -> list[Budget]:
    """Return the budgets, the worst first. A total that fits stands for each model in it."""
    totals = {b.memory for b in size.budgets if b.file == together(size) and b.baseline is None}
    shown = (
        budget
        for budget in size.budgets
        if budget.within is False
        or budget.baseline is not None
        or budget.file == together(size)
        or budget.memory not in totals
    )
    return sorted(shown, key=lambda budget: list(VERDICTS).index(budget.within))


def budget_text(budget: Budget) -> str:
    """Return, for example, `app.elf: 70,000 bytes of flash, 4,464 over the limit of 65,536`."""
    memory, start = "RAM" if budget.memory == "ram" else budget.memory, budget.baseline or 0
    used = f"{budget.used:,} bytes of {memory}"
    if budget.baseline is not None:
        verb = "grew" if budget.used >= start else "shrank"
        used = f"{memory} {verb} by {abs(budget.used - start):,} bytes"
    side = "over" if budget.within is False else "under"
    room = f"{abs(budget.limit - budget.used):,} {side} the limit of {budget.limit - start:,}"
    unknown = f", without {budget.unknown}" if budget.within is None else ""
    return f"{budget.file}: {used}, {room}{unknown}"


def totals_text(sized: Sized | Total) -> str:
    """Return, for example, `35,961 bytes of flash, 7,244 of RAM`."""
    return f"{sized.flash_bytes:,} bytes of flash, {sized.ram_bytes:,} of RAM"


def advice_text(advice: Advice) -> str:
    """Return, for example, `24,108 bytes of flash and 364 of RAM: printf is linked.`"""
    amounts = {"flash": advice.flash_bytes, "RAM": advice.ram_bytes}
    saving = " and ".join(f"{size:,} of {memory}" for memory, size in amounts.items() if size)
    if not saving:
        return f"{advice.finding[0].upper()}{advice.finding[1:]}."
    return f"{saving.replace(' of', ' bytes of', 1)}: {advice.finding}."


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
    temp = f"for loading; without one the method pool needs {method.pool_without_temp[pointer]:,}"
    if method.scratch_bytes:
        temp = f"for loading, and for a call that takes {method.scratch_bytes:,} of scratch memory"
    yield "temp pool", f"{method.load_temp[pointer]:,} bytes {temp}"
    if method.delegates:
        yield "unknown", f"what {', '.join(method.delegates)} takes, from the pools or the heap"


def _port(port: Port) -> str:
    if port.tensor is None:
        return "not a tensor"
    order = port.tensor.dim_order
    layout = f" in dim order {','.join(map(str, order))}" if list(order) != sorted(order) else ""
    if len(order) > 3 and order == (0, *range(2, len(order)), 1):
        layout += " (channels-last)"
    text = f"{tensor_text(port.tensor)}{layout}, {counted(port.bytes, 'byte')}"
    return f"{text}, in memory that you give" if port.callers else text


def _program(name: str, program: ProgramSize, style: Style, bar: str) -> list[list[str]]:
    title = f"{style.bold(name)}: {totals_text(program)}"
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
    delegates: list[_Row] = [
        (name, size, f"with {shaders:,} of shaders" if shaders else "")
        for name, size in program.delegates.items()
        for shaders in [
            sum(p.flash for p in program.parts if (p.operator, p.name) == (name, SHADERS))
        ]
    ]
    return [
        [title],
        _bars("flash", by_group(program.groups), style, bar),
        _bars(_RAM_TITLE, by_group(program.ram_groups), style, bar),
        _advice(program.advice, style),
        _bars("delegates, each with what only it needs", delegates, style, bar),
        _bars("operators, each with what only it needs", _operators(program), style, bar),
        _bars("largest elsewhere", largest[:_MOST_ROWS], style, bar),
        _bars("largest in RAM", in_ram, style, bar),
    ]


def _operators(program: ProgramSize) -> list[_Row]:
    rows: list[_Row] = [
        (name, size, f"with {library:,} of the C or C++ library" if library else "")
        for name, (size, library, group) in program.operators.items()
        if group is Group.KERNELS
    ]
    if len(rest := rows[2 * _MOST_ROWS :]) > 1:
        label = f"({len(rest):,} more, which --format json lists)"
        rows[2 * _MOST_ROWS :] = [(label, sum(size or 0 for _, size, _ in rest) or None, "")]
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
    figures = [figure(size) for _, size, _ in rows]
    name_width, figure_width = max(map(len, names)), max(map(len, figures))
    largest = max(size or 1 for _, size, _ in rows)
    lines = [style.bold(title)]
    for name, shown, (_, size, remark) in zip(names, figures, rows, strict=True):
        drawn = bar * -(-(size or 0) * _BAR_WIDTH // largest)
        line = f"  {name:<{name_width}}  {shown:>{figure_width}}  {drawn:<{_BAR_WIDTH}}  "
        lines.append((line + style.dim(remark)).rstrip())
    return lines


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else "..." + name[3 - _NAME_WIDTH :]


def _advice(advice: Sequence[Advice], style: Style) -> list[str]:
    lines = [style.bold("advice")] if advice else []
    for item in advice:
        lines += _wrapped(advice_text(item), "  ")
        lines += _wrapped(item.fix, "    ")
    return lines


def _wrapped(text: str, indent: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, indent, indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(text))


def changes_by_title(growth: Growth) -> dict[str, list[Change]]:
    """Return the changes that a report shows: the totals, and the largest of each other kind."""

    def largest(changes: Sequence[Change], count: int) -> list[Change]:
        kept = sorted(changes, key=lambda change: -abs(change.growth or 0))[:count]
        return [change for change in changes if change in kept]

    flash, ram, *figures = growth.totals
    sections = {
        f"{growth.file}, since {growth.baseline}": [
            flash._replace(name="flash"),
            ram._replace(name="RAM"),
            *largest([change for change in figures if change.growth], 2 * _MOST_ROWS),
        ],
        "groups that changed": [c._replace(name=Group(c.name).label) for c in growth.groups],
        "operators and delegates that changed": largest(growth.operators, 2 * _MOST_ROWS),
        "largest changes by name": largest(growth.parts, _MOST_ROWS),
    }
    return {title: changes for title, changes in sections.items() if changes}


def figure(size: int | None, sign: str = "") -> str:
    """Return `1,024`, or with the sign `"+"`, `+1,024`."""
    return "unknown" if size is None else f"{size:{sign},}"


def _growth(growth: Growth, style: Style) -> list[list[str]]:
    sections = changes_by_title(growth).items()
    blocks = [[style.bold(title), *_changes(rows, style)] for title, rows in sections]
    remarks = list(growth.caveats)
    if (hidden := len(growth.operators) - 2 * _MOST_ROWS) > 0:
        remarks.insert(0, f"--format json lists {hidden:,} smaller changes of operators.")
    return [*blocks, [line for remark in remarks for line in _wrapped(remark, "")]]


def _changes(changes: Sequence[Change], style: Style) -> Iterator[str]:
    names = [_shortened(printable(change.name)) for change in changes]
    width = max(map(len, names))
    for name, change in zip(names, changes, strict=True):
        growth = f"{figure(change.growth, '+'):>12}"
        if change.growth:
            growth = style.bad(growth) if change.growth > 0 else style.good(growth)
        yield f"  {name:<{width}}{growth}  ({figure(change.old)} -> {figure(change.new)})"
        if change.first_call:
            yield printable(f"    first called at {site_text(change.first_call)}")
