"""What `tools/` learnt of the built-in kernels' dtypes, from their sources and from PyTorch."""

from opsel.executorch.dtypes import DType
from opsel.executorch.switches import Switches
from opsel.files.resources import shipped_json


def shipped_switches(operator: str) -> Switches | None:
    """Return the switches of the operator's built-in kernels, or `None` if none was read.

    `WHOLE_BUILD` in place of an operator gives the facts about ExecuTorch's other code.
    """
    entry = shipped_json("executorch", "switches")["operators"].get(operator)
    return None if entry is None else Switches.from_json(entry)


def measured_fixed_dtypes(operator: str, data: frozenset[DType]) -> frozenset[DType] | None:
    """Return the dtypes of the operator's indices, masks and results when its data has these.

    `None` means that the operator was not measured.
    """
    entry = shipped_json("executorch", "fixed_dtypes")["operators"].get(operator)
    if entry is None:
        return None
    return frozenset(
        DType[name]
        for name, brought_by in entry.items()
        if brought_by == "*" or any(dtype.name in brought_by for dtype in data)
    )
