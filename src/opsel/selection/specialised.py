"""Matches specialised (`arg_meta`) kernels with calls, as ExecuTorch's runtime does.

The runtime builds a key from every tensor argument of a call, and from the result if it is a
tensor, so an out tensor stands twice. It skips tensor lists. It then looks for that exact text.
"""

from opsel.executorch.acceptance.table import Acceptance
from opsel.executorch.dtypes import dtype_names
from opsel.executorch.keys import KernelKey
from opsel.executorch.library import Kernel, KernelLibrary
from opsel.selection.selection import CallFacts, OperatorUse

_ANY_RELEASE = Acceptance(())
_RANK_ONE = "codegen ends a rank-1 dim order with a comma, which the runtime's key lacks"


def serving_kernels(library: KernelLibrary, operator: str, use: OperatorUse) -> tuple[Kernel, ...]:
    """Return the kernels that serve every call of `use`, or none if some call would find none."""
    kernels = library.kernels.get(operator, ())
    fallback = [kernel for kernel in kernels if kernel.key is None]
    if len(fallback) == len(kernels):
        return kernels
    reachable = {
        kernel.key: kernel
        for kernel in kernels
        if kernel.key and not why_never_matched(operator, kernel.key)
    }
    needed = set(kernels if use.any_dtype else ())
    for key, facts in use.keys.items():
        if key.names_a_dtype:
            # Any dim order may come, so the fallback is needed too.
            found = [reachable[own] for own in reachable if key.dtypes <= own.dtypes] + fallback
        else:
            asked = runtime_key(operator, key, facts)
            found = [reachable[asked]] if asked in reachable else fallback
        if not found and not (use.any_dtype and key.names_a_dtype):
            return ()
        needed.update(found)
    return tuple(kernel for kernel in kernels if kernel in needed)


def runtime_key(operator: str, key: KernelKey, facts: CallFacts) -> KernelKey:
    """Return the key that the runtime asks for. A selection's key has each list's first tensor."""
    lists = {position for position, _ in facts.listed}
    if not lists and (form := _ANY_RELEASE.key_forms(operator).get(len(key.tensors))):
        lists = form.list_positions
    return KernelKey(tuple(item for at, item in enumerate(key.tensors) if at not in lists))


def why_never_matched(operator: str, key: KernelKey) -> str:
    """Return why no call can find a kernel with this key, or "" if one can."""
    if any(len(tensor.dim_order) == 1 for tensor in key.tensors):
        return _RANK_ONE
    forms = _ANY_RELEASE.key_forms(operator)
    lengths = sorted({length - len(form.list_positions) for length, form in forms.items()})
    if lengths and len(key.tensors) not in lengths:
        return (
            f"the runtime's key has {' or '.join(map(str, lengths))} tensors, not "
            f"{len(key.tensors)}: it counts an out tensor twice, and skips tensor lists"
        )
    return ""


def unserved(library: KernelLibrary, operator: str, use: OperatorUse) -> str:
    """Name the first call of `use` that no specialised kernel of the library serves."""
    for key, facts in sorted(use.keys.items()):
        if not serving_kernels(library, operator, use._replace(any_dtype=False, keys={key: facts})):
            asked = runtime_key(operator, key, facts)
            text = f"none for {dtype_names(key.dtypes)[0] if key.names_a_dtype else asked}"
            keys = (kernel.key for kernel in library.kernels[operator] if kernel.key)
            near = (why_never_matched(operator, own) for own in keys if key.dtypes <= own.dtypes)
            reason = next(filter(None, near), "")
            return f"{text} ({reason})" if reason else text
    return "none without arg_meta"
