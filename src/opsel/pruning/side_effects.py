"""Recognises definitions that matter to a binary although no kernel names them.

The linker reports a function that is missing. It says nothing when a static constructor is gone,
or when a weak default takes the place of its override, so such files must never be dropped.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from opsel.cxx.definitions import Definition, DefinitionKind
from opsel.cxx.references import PlacedDefinition, References

# Matches `register_kernels`, `KernelRegistrar` and `EXECUTORCH_LIBRARY`.
_REGISTRATION = re.compile(r"(?i)regist(?:er|ra)\w|\wregist|EXECUTORCH_LIBRARY|^constructor$")
# Matches `weak`, `__weak__` and `ET_WEAK`.
_WEAK = re.compile(r"(?i)(?:\w*_)?weak(?:ness)?_*")
# Matches `static inline Init init ;`.
_INLINE_MEMBER = re.compile(r"\b(?:static inline|inline static) (?!constexpr)[^;(){]{1,200}[;={]")
_KEEPING_ATTRIBUTES = frozenset(
    {"constructor", "destructor", "section", "used", "__constructor__", "__section__", "__used__"}
)
# A variable whose type is made of these words runs no code of the user's when it is constructed.
_PLAIN_TYPE = re.compile(
    r"static|const|inline|extern|volatile|thread_local|signed|unsigned|std|::|[<>,]|\d+"
    r"|void|bool|char|short|int|long|float|double|u?int\d+_t|s?size_t|array|atomic|string_view"
    r"|executorch|aten|ScalarType"
)


def acts_alone(references: References, node: PlacedDefinition, known: Collection[str]) -> bool:
    """Return whether the definition takes effect with no caller, as a static registration does."""
    definition = node.definition
    if definition.form is DefinitionKind.UNPARSED:
        return True
    if definition.form is DefinitionKind.EXPANSION:
        return _expands_to_more_than_kernels(references, node, known)
    if definition.form is DefinitionKind.FUNCTION:
        return _is_found_by_the_linker(references, definition)
    if definition.form is DefinitionKind.TYPE:
        return _also_defines_an_object(definition)
    if definition.form is DefinitionKind.VARIABLE:
        return runs_code(definition)
    return definition.form is DefinitionKind.DECLARATION and _is_an_object(references, definition)


def may_be_a_hook(references: References, node: PlacedDefinition) -> bool:
    """Return whether a definition that no kernel uses may override a weak one somewhere else.

    An undeclared function of tensors is taken for a kernel that no library lists.
    """
    definition = node.definition
    if definition.internal or definition.form not in (
        DefinitionKind.FUNCTION,
        DefinitionKind.VARIABLE,
    ):
        return False
    if definition.outline[0] == "template" or "inline" in definition.outline:
        return False
    return "Tensor" not in definition.outline or any(
        other.definition.form is DefinitionKind.DECLARATION
        for name in definition.names
        for other in references.visible(node.unit, name)
    )


def _expands_to_more_than_kernels(
    references: References, node: PlacedDefinition, known: Collection[str]
) -> bool:
    tokens = node.definition.tokens
    macros = [macro.definition.tokens for macro in references.visible(node.unit, tokens[0])]
    if any(_REGISTRATION.search(word) for words in (tokens, *macros) for word in words):
        return True
    defines_a_kernel = not node.definition.names.isdisjoint(known)
    return not defines_a_kernel and (not macros or any("static" in words for words in macros))


def _is_found_by_the_linker(references: References, function: Definition) -> bool:
    if not _KEEPING_ATTRIBUTES.isdisjoint(function.outline):
        return True
    if function.internal:
        return False
    declarations = (other for name in function.names for _, other in references.named(name))
    return (
        "operator" in function.names
        or any(name.startswith("et_pal_") for name in function.names)
        or function.c_linkage
        or any(
            any(map(_WEAK.fullmatch, other.outline))
            for other in declarations
            if other is not function
        )
    )


def _also_defines_an_object(definition: Definition) -> bool:
    """Recognise `struct Init {...} init;`, `static struct Init init;` and inline members."""
    outline = definition.outline
    if outline[0] in ("using", "typedef", "static_assert", "namespace") or "enum" in outline:
        return False
    if "}" not in outline:
        return outline[0] != "template" and len(definition.names) > 1
    return outline[-2] != "}" or bool(_INLINE_MEMBER.search(" ".join(definition.tokens)))


def runs_code(variable: Definition) -> bool:
    """Return whether constructing a variable may run code, or the linker is told to keep it."""
    tokens = variable.tokens
    if not _KEEPING_ATTRIBUTES.isdisjoint(tokens):
        return True
    if "constexpr" in tokens or tokens[0] == "template":
        return False
    # Tables of numbers are often written with macros, whose names are in capitals.
    is_table = "[" in variable.outline
    calls = any(
        mark == "(" and not (is_table and name.isupper()) for name, mark in pairwise(tokens)
    )
    return (
        calls
        or "new" in tokens
        or any(map(_REGISTRATION.search, tokens))
        or not _is_plain(variable)
    )


def _is_an_object(references: References, declaration: Definition) -> bool:
    """Recognise `Init init(1);`, which reads like the declaration of a function."""
    tokens = declaration.tokens
    if any(map(_REGISTRATION.search, tokens)) or not _KEEPING_ATTRIBUTES.isdisjoint(tokens):
        return True
    if "(" not in tokens or {"extern", "template"}.intersection(tokens):
        return False
    is_function = any(
        other.form is DefinitionKind.FUNCTION
        for name in declaration.names
        for _, other in references.named(name)
    )
    arguments = tokens[tokens.index("(") + 1 :]
    if arguments[0] == ")" or (is_function and _starts_with_a_parameter(arguments)):
        return False
    return not _starts_with_a_parameter(arguments) or not _is_plain(declaration)


def _starts_with_a_parameter(arguments: Sequence[str]) -> bool:
    first = list(takewhile(lambda token: token not in (",", ")"), arguments))
    return bool(first) and (first[0].isidentifier() or first[0] == "::") and "(" not in first


def _is_plain(definition: Definition) -> bool:
    """Return whether the type before the name is a pointer, a reference or a built-in type."""
    words = list(takewhile(lambda token: token not in definition.names, definition.tokens))
    return bool({"*", "&"}.intersection(words[-2:])) or all(map(_PLAIN_TYPE.fullmatch, words))
