"""Where a model calls an operator: the instruction, its shapes and its PyTorch source line.

`why`, `check` and `coverage` all describe a call through this module, so they name the same place.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.pte.flow import reads_and_writes
from opsel.pte.model import Frame, Instruction, Method, Model, Tensor

NO_SOURCE_HINT = (
    "For source lines, export with to_executorch(ExecutorchBackendConfig(emit_stacktrace=True))."
)

# Matches `/venv/lib/site-packages/torch/nn/linear.py` and `<eval_with_key>.3`.
_LIBRARY_FILE = re.compile(r"(?:site|dist)-packages[/\\](?:torch|torchao|executorch)[/\\]|^<")
_MOST_TENSORS = 8


class CallSite(NamedTuple):
    """One instruction that calls a kernel or a delegate."""

    model: str
    """The selector that gave the model. It may be empty."""
    method: str
    instruction: int
    """The index in the method, counted from 0 as the runtime's log does."""
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    source: Frame | None
    """The innermost line outside PyTorch itself. `None` means that the model has no stack trace."""
    key: KernelKey
    layer: Frame | None = None
    """The line within PyTorch's own layer, which tells the layers of a `Sequential` apart."""


def call_site(method: Method, index: int, model: str = "") -> CallSite:
    """Describe the instruction at `index`."""
    instruction = method.instructions[index]
    inputs, outputs = (
        tuple(tensor for at in indices for tensor in method.tensors_in(method.values[at]))
        for indices in reads_and_writes(method, instruction)
    )
    stack = method.stack_traces[index] if method.stack_traces else ()
    own = [frame for frame in stack if not _LIBRARY_FILE.search(frame.file)] or stack
    source = own[-1] if own else None
    layer = stack[-1] if stack and stack[-1] != source else None
    key = _key(method, instruction)
    return CallSite(model, method.name, index, inputs, outputs, source, key, layer)


def call_sites(
    program: Model, operator: str, key: KernelKey | None = None, model: str = ""
) -> list[CallSite]:
    """Return each call of an operator or a delegate, or only the calls that have this `key`."""
    return [
        call_site(method, index, model)
        for method in program.methods
        if operator in method.operators or operator in method.backends
        for index, instruction in enumerate(method.instructions)
        if instruction.name == operator and (key is None or key == _key(method, instruction))
    ]


def call_sites_in(
    programs: Iterable[tuple[str, Model]], operator: str, key: KernelKey | None = None
) -> list[CallSite]:
    """Return the calls in several models, given as `Loaded.programs` holds them."""
    return [
        site for model, program in programs for site in call_sites(program, operator, key, model)
    ]


def site_text(site: CallSite) -> str:
    """Return the call on one line: its place, its shapes and, if known, its source line."""
    return ", ".join([f"{place_text(site)}: {shapes_text(site)}", *source_lines(site)])


def source_lines(site: CallSite) -> list[str]:
    """Return the user's line and then the line of PyTorch's layer, as far as they are known."""
    lines = [f"from {source_text(site.source)}"] if site.source else []
    if site.layer:
        name = re.split(r"[/\\]", site.layer.file)[-1]
        lines.append(f"in PyTorch's {source_text(site.layer._replace(file=name))}")
    return lines


def place_text(site: CallSite) -> str:
    """Return, for example, `model.pte, forward, instruction 3`."""
    place = f"{site.method}, instruction {site.instruction}"
    return f"{site.model}, {place}" if site.model else place


def shapes_text(site: CallSite) -> str:
    """Return, for example, `Float[1,8], Float[8,4] -> Float[1,4]`."""
    if not site.outputs:
        return _tensors_text(site.inputs) or "no tensors"
    return f"{_tensors_text(site.inputs)} -> {_tensors_text(site.outputs)}".lstrip()


def source_text(frame: Frame) -> str:
    """Return, for example, `net.py:12: x = self.conv(x)`."""
    return f"{frame.file}:{frame.line}" + (f": {frame.code}" if frame.code else "")


def tensor_text(tensor: Tensor) -> str:
    """Return, for example, `Float[1,8]`. Upper bounds are written `Float[<=4,8]`."""
    return (
        f"{tensor.dtype.name}[{'<=' if tensor.dynamic else ''}{','.join(map(str, tensor.shape))}]"
    )


def site_json(site: CallSite) -> dict[str, Any]:
    """Return the call as every JSON report gives it."""
    return {
        "model": site.model,
        "method": site.method,
        "instruction": site.instruction,
        "inputs": [tensor_json(tensor) for tensor in site.inputs],
        "outputs": [tensor_json(tensor) for tensor in site.outputs],
        "source": site.source._asdict() if site.source else None,
        "layer": site.layer._asdict() if site.layer else None,
    }


def tensor_json(tensor: Tensor) -> dict[str, Any]:
    """Return a tensor's dtype and shape, and whether that shape is an upper bound."""
    return {"dtype": tensor.dtype.name, "shape": list(tensor.shape), "dynamic": tensor.dynamic}


def _tensors_text(tensors: tuple[Tensor, ...]) -> str:
    text = ", ".join(map(tensor_text, tensors[:_MOST_TENSORS]))
    rest = len(tensors) - _MOST_TENSORS
    return f"{text} and {rest:,} more" if rest > 0 else text


def _key(method: Method, instruction: Instruction) -> KernelKey:
    """Return the call's kernel key. A list counts as its first tensor, as in `gen_oplist.py`."""
    listed = (method.tensors_in(method.values[index]) for index in instruction.args)
    return KernelKey(
        tuple(KeyTensor(tensors[0].dtype, tensors[0].dim_order) for tensors in listed if tensors)
    )
