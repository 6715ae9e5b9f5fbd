"""Reads, from a kernel's source and all that it can reach, what its dtype switches can ask."""

import os
import re
from collections.abc import Iterable, Sequence, Set
from functools import cache, reduce
from typing import NamedTuple

from opsel.cxx.definitions import Definition, DefinitionKind
from opsel.cxx.references import PlacedDefinition, References
from opsel.cxx.sources import HEADER_SUFFIXES
from opsel.executorch.switches import LAMBDA_TAG, TAG, Switches
from opsel.pruning.scan.case_lists import LIST_PREFIX, list_uses, plain_macros
from opsel.pruning.scan.dtype_flow import dtype_parameters, reaches_a_switch
from opsel.pruning.scan.named_dtypes import fixed_by_signature, named_dtypes, scalar_type_aliases
from opsel.pruning.scan.unseen import missed_code, missed_includes

_PORTABLE = os.path.join("kernels", "portable", "cpu", "")
# These helpers of the portable library name many dtypes and have no switch.
# The widening rules cover what they return.
_DTYPE_HELPERS = frozenset(
    {
        "check_tensor_dtype",
        "get_compute_type",
        "get_scalar_dtype",
        "promote_type_with_scalar",
        "promote_type_with_scalar_type",
        "specialized_output_scalar_type",
    }
)
# These templates turn the type that their caller's switch chose back into a dtype.
_ELEMENTWISE_HEADERS = tuple(
    os.path.join(_PORTABLE, "util", name) for name in ("dtype_util.h", "elementwise_util.h")
)
# These functions of the runtime turn one dtype into another, by no rule of the widening.
_CONVERSIONS = frozenset({"toComplexType", "toQIntType", "toRealValueType", "toUnderlying"})
_DATA_TENSORS = frozenset({"input", "in", "self", "out", "output"})
_SWITCH = re.compile(r"\bET_(?:SWITCH_|INTERNAL_SWITCH)")
_CHECK = re.compile(r"\bET_(?:CHECK|DCHECK|KERNEL_CHECK|LOG)")
_TAG = re.compile(TAG)
# Matches `.out` and `aten::`, from which code may join a tag.
_PIECE_OF_A_TAG = re.compile(r"\.\w+|\w+(::|\.)")

UNREAD = Switches(frozenset({LAMBDA_TAG}), on_scalar=True, any_tag=True, any_dtype=True)
"""What a kernel may do in code that opsel could not read."""


class Scan(NamedTuple):
    switches: Switches
    unseen: tuple[str, ...]
    """A sentence for each part of the kernel that could not be read or resolved."""


class _Facts(NamedTuple):
    """What one definition says on its own."""

    has_switch: bool
    switches: Switches
    unresolved: str | None


class SwitchScanner:
    """Scans the kernels of one set of sources, and reads each definition only once."""

    def __init__(self, references: References, kernels: Set[str]) -> None:
        """`kernels` are the functions of every known kernel."""
        self._references = references
        self._kernels = kernels
        self._facts = cache(self._read)
        self._missed = cache(lambda node: tuple(missed_code(references, node, kernels)))
        self._flows = cache(self._read_flows)
        self._case_switches = cache(self._read_case_switches)
        self._reached: set[Definition] = set()
        files = references.sources.files
        self._aliases = scalar_type_aliases(file.text for file in files.values())
        with_lists = {path for path, file in files.items() if LIST_PREFIX in file.text}
        self._units_with_lists = {
            unit
            for unit, paths in references.sources.units.items()
            if with_lists.intersection(paths)
        }

    def scan(self, functions: Iterable[str], *, own_schema: bool = False) -> Scan | None:
        """Return the switches that these functions can reach, or `None` if none is defined.

        `own_schema` says that the operator is not ExecuTorch's, so that a dtype among its
        arguments need not be that of any tensor.
        """
        references = self._references
        roots = [node for function in functions for node in self._definitions_of(function)]
        if not roots:
            return None
        nodes = references.reachable(roots, _is_kernel_code)
        self._reached.update(node.definition for node in nodes)
        facts = {self._facts(node.file, node.definition) for node in nodes}
        if any(fact.has_switch for fact in facts):
            facts.update(map(self._flows, nodes))
            facts.update(map(self._read_dtype_arguments, roots if own_schema else ()))
        cases = {self._case_switches(node) for node in nodes if node.unit in self._units_with_lists}
        unseen = {sentence for node in nodes for sentence in self._missed(node)}
        for unit in {node.unit for node in nodes}:
            unseen.update(missed_includes(references, unit))
        found = _merged(fact.switches for fact in facts)
        has_switch = any(fact.has_switch for fact in facts)
        if has_switch and not found.tags:
            # A switch with no tag in these sources gets it from code that was not found.
            found = found._replace(tags=frozenset({LAMBDA_TAG}), any_tag=True)
        if unseen:
            found = found.merge(UNREAD)
        elif not has_switch:
            # With no ET_SWITCH its strings are not tags. Keep its dtypes for hand-written switches.
            asks = any(case.case_macros for case in cases)
            found = (
                Switches(constants=found.constants, any_dtype=found.any_dtype)
                if asks
                else Switches()
            )
        if found.any_dtype:
            unseen.update(fact.unresolved for fact in facts if fact.unresolved)
        found = _merged([found, *cases])
        if found.tags or found.data_tags:
            signatures = [token for root in roots for token in root.definition.outline]
            found = found._replace(fixed=fixed_by_signature(signatures))
        return Scan(found, tuple(sorted(unseen)))

    def whole_build(self, case_macros: Iterable[str]) -> Switches:
        """Return what the sources ask of the header apart from the kernels scanned so far.

        `case_macros` are the macros that the header would name without these sources.
        """
        references = self._references
        open_tags = self._tags_in_headers()
        for unit in self._units_with_lists:
            for node in references.own(unit):
                definition = node.definition
                # No selected kernel uses this function, so an unknown caller may pass any dtype.
                if definition not in self._reached and definition.names.isdisjoint(self._kernels):
                    cases = self._case_switches(node)
                    open_tags |= cases.tags | cases.data_tags
        plain = plain_macros(references.sources, case_macros)
        return Switches(plain_macros=plain, open_tags=frozenset(open_tags))

    def _definitions_of(self, function: str) -> list[PlacedDefinition]:
        """Return the function's definitions. One that a macro registers may be private."""
        references = self._references
        exported = references.exporting(function)
        registering = {node.unit for node in exported if _is_registration(node)}
        private = [node for unit in registering for node in references.visible(unit, function)]
        return list(filter(_is_kernel_code, exported + private))

    def _tags_in_headers(self) -> set[str]:
        """Return the tags of switches that unpruned code can instantiate too.

        The linker keeps one copy of an inline function, and it may keep the pruned one.
        """
        tags: set[str] = set()
        for path, file in self._references.sources.files.items():
            if not (path.endswith(HEADER_SUFFIXES) and _SWITCH.search(file.text)):
                continue
            for definition in file.definitions:
                shared = definition.form is DefinitionKind.TYPE or not definition.internal
                if shared and self._facts(path, definition).has_switch:
                    tags |= self._tags_with_constants(path, definition)
        return tags

    def _tags_with_constants(self, path: str, definition: Definition) -> set[str]:
        used = [
            (file, constant)
            for token in set(definition.tokens)
            for file, constant in self._references.named(token)
            if constant.form in (DefinitionKind.VARIABLE, DefinitionKind.MACRO)
            and file.endswith(HEADER_SUFFIXES)
        ]
        return {
            tag
            for place in [(path, definition), *used]
            for tag in self._facts(*place).switches.tags
        }

    def _read(self, path: str, definition: Definition) -> _Facts:
        tokens = definition.tokens
        code = " ".join(tokens)
        has_switch = bool(_SWITCH.search(code))
        # A string that is no valid tag is never listed, and so gets every needed dtype.
        literals = list(filter(_TAG.fullmatch, _literals(tokens)))
        tags = {text for text in literals if text[0] not in "().:-"}
        if "__func__" in tokens or "__FUNCTION__" in tokens:
            tags |= {LAMBDA_TAG, *filter(_TAG.fullmatch, definition.names)}
        only_reports = not has_switch and _CHECK.search(code)
        stringifies = definition.form is DefinitionKind.MACRO and "#" in tokens and not only_reports
        using_enum = "using enum" in self._references.sources.files[path].text
        constants, expression = named_dtypes(tokens, self._aliases, using_enum=using_enum)
        unresolved = None
        if expression and not path.endswith(_ELEMENTWISE_HEADERS):
            unresolved = f"{os.path.basename(path)} computes a dtype with {expression}"
        switches = Switches(
            frozenset(tags),
            constants,
            on_scalar="ET_SWITCH_SCALAR_OBJ" in code,
            any_tag=stringifies or any(map(_PIECE_OF_A_TAG.fullmatch, literals)) or '" + ' in code,
            any_dtype=unresolved is not None,
        )
        return _Facts(has_switch, switches, unresolved)

    def _read_flows(self, node: PlacedDefinition) -> _Facts:
        """Return whether a switch is on a scalar's dtype or on one from `toComplexType` or such."""
        references, definition = self._references, node.definition
        on_scalar = reaches_a_switch(references, node, "get_scalar_dtype")
        for name in sorted(_CONVERSIONS.intersection(definition.tokens)):
            if reaches_a_switch(references, node, name):
                return _unresolved(f"{os.path.basename(node.file)} computes a dtype with {name}")
        return _Facts(False, Switches(on_scalar=on_scalar), None)

    def _read_dtype_arguments(self, root: PlacedDefinition) -> _Facts:
        for name in sorted(dtype_parameters(root.definition)):
            if reaches_a_switch(self._references, root, name):
                return _unresolved(f"{os.path.basename(root.file)} switches on its argument {name}")
        return _Facts(False, Switches(), None)

    def _read_case_switches(self, node: PlacedDefinition) -> Switches:
        """Return the hand-written switches in a function, those in its macros included."""
        if node.definition.form is DefinitionKind.MACRO:
            return Switches()
        expanded = self._references.reachable([node], _is_macro)
        uses = [use for part in expanded for use in list_uses(part.definition) if use.tensor]
        if not uses:
            return Switches()
        names = frozenset(filter(_TAG.fullmatch, node.definition.names))
        # Anywhere but in a plain function, opsel cannot tell what `__func__` is.
        found = Switches(
            case_macros=frozenset(use.macro for use in uses),
            any_tag=node.definition.form is not DefinitionKind.FUNCTION,
        )
        if all(use.tensor in _DATA_TENSORS for use in uses):
            return found._replace(data_tags=names)
        return found._replace(tags=names)


def _unresolved(cause: str) -> _Facts:
    return _Facts(False, Switches(any_dtype=True), cause)


def _is_kernel_code(node: PlacedDefinition) -> bool:
    is_helper = _PORTABLE in node.file and not _DTYPE_HELPERS.isdisjoint(node.definition.names)
    return not is_helper and not _is_registration(node)


def _is_registration(node: PlacedDefinition) -> bool:
    return node.definition.outline[0] == "EXECUTORCH_LIBRARY"


def _is_macro(node: PlacedDefinition) -> bool:
    return node.definition.form is DefinitionKind.MACRO


def _merged(parts: Iterable[Switches]) -> Switches:
    return reduce(Switches.merge, set(parts), Switches())


def _literals(tokens: Sequence[str]) -> list[str]:
    """Return the string literals, with neighbours joined as the compiler joins them."""
    literals: list[str] = []
    previous = ""
    for written in tokens:
        token = (
            f'"{written.partition("(")[2].rpartition(")")[0]}"' if written[:2] == 'R"' else written
        )
        if token[0] == '"' and previous[:1] == '"' and literals:
            literals[-1] += token[1:-1]
        elif token[0] == '"' and previous != "extern":
            literals.append(token[1:-1])
        previous = token
    return literals
