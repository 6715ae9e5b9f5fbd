"""Compares sizes with the limits of `--max-flash`, `--max-ram` and `--max-growth`."""

from collections.abc import Iterable, Iterator

from opsel.files.amounts import margin
from opsel.files.terminal import counted, some_of
from opsel.sizing.results import Budget, ModelSize, Size, Sized, Total


def together(size: Size) -> str:
    """Return the name under which the total of the models is reported."""
    return f"{counted(len(size.models), 'model')} together"


def size_budgets(
    size: Size, max_flash: int | None, max_ram: int | None, *, separately: bool
) -> Iterator[Budget]:
    """Yield the budgets of each binary, or else of the models' total and of each model."""
    subjects: list[tuple[str, Sized | Total, str]] = [
        (name, sized, _unknown([sized])) for name, sized in (size.programs or size.models).items()
    ]
    if not size.programs and len(size.models) > 1 and not separately:
        subjects.insert(0, (together(size), size.total, _unknown(size.models.values())))
    for name, sized, unknown in subjects:
        if max_flash is not None:
            yield Budget(name, "flash", sized.flash_bytes, max_flash)
        if max_ram is not None:
            yield Budget(name, "ram", sized.ram_bytes, max_ram, unknown)


def growth_budgets(size: Size, allowed: str, *, separately: bool) -> Iterator[Budget]:
    """Yield a budget for the flash and one for the RAM of each comparison.

    A delegate's memory is unknown. It is taken to be unchanged only if its model's figures are.
    """
    changed = {name: new for name, (old, new) in size.compared.items() if new and old != new}
    subjects = [
        (growth.file, [(total.old or 0, total.new or 0) for total in growth.totals[:2]], changed)
        for growth in size.growths
    ]
    if separately:
        subjects = [
            (
                name,
                [(getattr(old, key, 0), getattr(new, key)) for key in Total._fields],
                {name: new} if name in changed else {},
            )
            for name, (old, new) in size.compared.items()
            if new
        ]
    for name, figures, inside in subjects:
        for memory, (before, after) in zip(("flash", "ram"), figures, strict=True):
            unknown = _unknown(inside.values()) if memory == "ram" else ""
            yield Budget(name, memory, after, before + margin(allowed, before), unknown, before)


def _unknown(files: Iterable[Sized]) -> str:
    models = (sized for sized in files if isinstance(sized, ModelSize))
    names = {name for m in models for method in m.methods.values() for name in method.delegates}
    return f"the memory of {some_of(sorted(names))}" if names else ""
