"""A model as a selector: each operator that it lists, with what its calls pass."""

from __future__ import annotations

from collections import Counter, defaultdict
from types import MappingProxyType

from opsel.common.files import Data
from opsel.executorch.dtypes import DType
from opsel.executorch.keys import KernelKey, KeyTensor
from opsel.executorch.program import InstructionKind, Method, Program, Tensor, TensorList
from opsel.executorch.pte import read_program
from opsel.selection.model import CallFacts, OperatorUse, Origin, ScalarKind, Selection
from opsel.selection.selectors.context import Context

_SCALAR_KINDS = {bool: ScalarKind.BOOL, int: ScalarKind.INT, float: ScalarKind.FLOAT}

# What one argument adds to its call: a tensor of the key, a list's dtypes, or a scalar.
_Argument = tuple[KeyTensor | None, frozenset[DType], ScalarKind | None]
_NOTHING: _Argument = (None, frozenset(), None)


def load_program(data: Data, selector: str, context: Context) -> Selection:
    program = read_program(data, selector)
    context.knows_backends = True
    if context.keep_programs:
        context.programs.append((selector, program))
    return program_selection(program, selector)


def program_selection(program: Program, selector: str) -> Selection:
    """Return the operators and delegates of a program, credited to `selector`."""
    uses = [use for method in program.methods for use in _uses(method, selector)]
    backends = {name: frozenset({selector}) for one in program.methods for name in one.backends}
    return Selection(Selection.of(uses).operators, MappingProxyType(backends))


def _uses(method: Method, selector: str) -> list[tuple[str, OperatorUse]]:
    arguments, kind_of = _classify_values(method)
    # A large model makes the same few calls over and over, so count them before looking closer.
    calls = Counter(
        (name, tuple(map(kind_of.__getitem__, args)))
        for kind, name, args in method.instructions
        if kind is InstructionKind.KERNEL
    )
    keys: dict[str, dict[KernelKey, CallFacts]] = defaultdict(dict)
    counts: Counter[str] = Counter()
    for (name, kinds), count in calls.items():
        passed = [arguments[kind] for kind in kinds]
        key = KernelKey(tuple(tensor for tensor, _, _ in passed if tensor))
        facts = CallFacts(
            frozenset(scalar for _, _, scalar in passed if scalar),
            frozenset().union(*(listed for _, listed, _ in passed)) - key.dtypes,
            observed=True,
        )
        keys[name][key] = keys[name].get(key, facts).merge(facts)
        counts[name] += count
    uses = []
    for name in dict.fromkeys(method.operators):
        # Nothing tells the dtypes of an operator that is listed and never called.
        use = OperatorUse(not keys[name], keys[name], frozenset())
        origin = Origin(selector, use.dtypes, method.name, counts[name])
        uses.append((name, use._replace(origins=frozenset({origin}))))
    return uses


def _classify_values(method: Method) -> tuple[list[_Argument], list[int]]:
    """The distinct kinds of argument, and for each value the index of its kind."""
    kinds: dict[_Argument, int] = {_NOTHING: 0}
    by_type = {
        python_type: kinds.setdefault((None, frozenset(), kind), len(kinds))
        for python_type, kind in _SCALAR_KINDS.items()
    }
    by_tensor: dict[tuple[DType, tuple[int, ...]], int] = {}
    kind_of = []
    for value in method.values:
        if type(value) is Tensor:
            meta = (value.dtype, value.dim_order)
            if meta not in by_tensor:
                argument: _Argument = (KeyTensor(*meta), frozenset(), None)
                by_tensor[meta] = kinds.setdefault(argument, len(kinds))
            kind_of.append(by_tensor[meta])
        elif type(value) is TensorList and (tensors := method.tensors_in(value)):
            first = KeyTensor(tensors[0].dtype, tensors[0].dim_order)
            argument = (first, frozenset(tensor.dtype for tensor in tensors), None)
            kind_of.append(kinds.setdefault(argument, len(kinds)))
        else:
            kind_of.append(by_type.get(type(value), 0))
    return list(kinds), kind_of
