"""A model as a selector: each operator that it lists, with what its calls pass."""

from collections import Counter, defaultdict
from itertools import zip_longest
from types import MappingProxyType
from typing import NamedTuple

from opsel.executorch.dtypes import DType
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.files.reading import Data
from opsel.pte.flow import computed_scalars
from opsel.pte.memory import program_memory
from opsel.pte.model import InstructionKind, Method, Model, Tensor, TensorList
from opsel.pte.modes import MODES, modes_of
from opsel.pte.reader import read_model
from opsel.selection.delegated import DelegateUse
from opsel.selection.selection import CallFacts, OperatorUse, Origin, ScalarKind, Selection
from opsel.selection.selectors.context import Context

_NO_MODES = frozenset[str]()
_SCALAR_KINDS = {bool: ScalarKind.BOOL, int: ScalarKind.INT, float: ScalarKind.FLOAT}
_UNWANTED = (DType.Byte, (0,))
"""The dtype and shape of the placeholder for a result that `output_mask` leaves out."""


class _Argument(NamedTuple):
    """What one argument adds to the kernel key and to the facts of its call."""

    tensor: KeyTensor | None = None
    """The tensor, or the first one of a list."""
    elements: frozenset[KeyTensor] = frozenset()
    scalars: frozenset[ScalarKind] = frozenset()
    empty: bool = False
    """Whether `tensor` is empty or, in a list, the first that is no placeholder."""
    any_empty: bool = False


def load_model(data: Data, where: str, selector: str, context: Context) -> Selection:
    """Select what a model calls. `where` is its place in errors, such as `model.h:3`."""
    program = read_model(data, where, details=context.keep_programs)
    context.knows_backends = True
    context.memory.append((selector, program_memory(program, context.catalog.release.versions)))
    if context.on_program:
        context.on_program(selector, data)
    if context.keep_programs:
        context.programs.append((selector, program))
    return program_selection(program, selector)


def program_selection(program: Model, selector: str) -> Selection:
    """Return the operators and delegates of a program, credited to `selector`."""
    uses = [use for method in program.methods for use in _uses(method, selector)]
    inside: dict[str, list[DelegateUse]] = defaultdict(list)
    for method in program.methods:
        for name, blob in zip_longest(method.backends, method.blobs):
            inside[name].append(DelegateUse.of(blob.nodes if blob else None, selector))
    return Selection(
        Selection.of(uses).operators,
        MappingProxyType(dict.fromkeys(inside, frozenset({selector}))),
        inside=MappingProxyType({name: DelegateUse.union(inside[name]) for name in inside}),
    )


def _uses(method: Method, selector: str) -> list[tuple[str, OperatorUse]]:
    computed = computed_scalars(method)
    arguments, kind_of = _classify_values(method, computed)
    # A large model makes the same few calls over and over, so count them before looking closer.
    kernel = InstructionKind.KERNEL
    calls = Counter(
        (
            call.name,
            tuple(map(kind_of.__getitem__, call.args)),
            frozenset(modes_of(method, call, computed)) if call.name in MODES else _NO_MODES,
        )
        for call in method.instructions
        if call.kind is kernel
    )
    keys: dict[str, dict[KernelKey, CallFacts]] = defaultdict(dict)
    counts: Counter[str] = Counter()
    for (name, kinds, modes), count in calls.items():
        passed = [arguments[kind] for kind in kinds]
        key, facts = _describe_call(passed, modes)
        keys[name][key] = keys[name].get(key, facts).merge(facts)
        counts[name] += count
    uses = []
    for name in dict.fromkeys(method.operators):
        # An operator that is listed and never called has no keys, so it gets every dtype.
        use = OperatorUse(not keys[name], keys[name], frozenset())
        origin = Origin(selector, use.dtypes, method.name, counts[name])
        uses.append((name, use._replace(origins=frozenset({origin}))))
    return uses


def _describe_call(passed: list[_Argument], modes: frozenset[str]) -> tuple[KernelKey, CallFacts]:
    in_key = [argument for argument in passed if argument.tensor]
    key = KernelKey(tuple(argument.tensor for argument in in_key if argument.tensor))
    listed = frozenset(
        (position, element)
        for position, argument in enumerate(in_key)
        for element in argument.elements
    )
    return key, CallFacts(
        frozenset().union(*(argument.scalars for argument in passed)),
        frozenset(element.dtype for _, element in listed) - key.dtypes,
        observed=True,
        listed=listed,
        # Only the first of several results counts: batch norm's others are always empty.
        has_empty=bool(in_key) and (in_key[0].empty or in_key[0].any_empty or in_key[-1].empty),
        modes=modes,
    )


def _classify_values(method: Method, computed: set[int]) -> tuple[list[_Argument], list[int]]:
    """Return the distinct kinds of argument, and for each value the index of its kind."""
    kinds: dict[_Argument, int] = {_Argument(): 0}

    def index_of(argument: _Argument) -> int:
        return kinds.setdefault(argument, len(kinds))

    by_type = {
        python_type: index_of(_Argument(scalars=frozenset({kind})))
        for python_type, kind in _SCALAR_KINDS.items()
    }
    by_tensor: dict[tuple[DType, tuple[int, ...], bool], int] = {}
    kind_of = []
    for value in method.values:
        if type(value) is Tensor:
            meta = (value.dtype, value.dim_order, 0 in value.shape)
            if meta not in by_tensor:
                by_tensor[meta] = index_of(_Argument(KeyTensor(*meta[:2]), empty=meta[2]))
            kind_of.append(by_tensor[meta])
        elif type(value) is TensorList and (tensors := method.tensors_in(value)):
            elements = [KeyTensor(tensor.dtype, tensor.dim_order) for tensor in tensors]
            empty = [0 in tensor.shape for tensor in tensors]
            first = next((t for t in tensors if (t.dtype, t.shape) != _UNWANTED), tensors[0])
            listed = _Argument(
                elements[0], frozenset(elements), empty=0 in first.shape, any_empty=any(empty)
            )
            kind_of.append(index_of(listed))
        else:
            kind_of.append(by_type.get(type(value), 0))
    # The exporter stores a placeholder, usually Int(0), for a scalar that is computed at run time.
    any_scalar = index_of(_Argument(scalars=frozenset(ScalarKind)))
    for index in computed:
        kind_of[index] = any_scalar
    return list(kinds), kind_of
