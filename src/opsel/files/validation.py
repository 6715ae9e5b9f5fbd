"""Checks structured input against `schemas/`, and puts what is wrong in plain words."""

import json
import os
from functools import cache
from typing import Any

from opsel.errors import OpselError, did_you_mean, quoted
from opsel.files.resources import resource_dir
from opsel.files.structured import Document

_TYPE_WORDS = {
    "array": "a list",
    "object": "a mapping",
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "null": "nothing",
}


@cache
def _validator(schema_name: str) -> Any:
    from jsonschema import Draft202012Validator

    path = os.path.join(resource_dir("schemas"), f"{schema_name}.schema.json")
    with open(path, encoding="utf-8") as file:
        return Draft202012Validator(json.load(file))


def validate(value: Any, schema_name: str, where: str) -> None:
    """Raise for the first fault, with the `description` of the rule that failed as the hint."""
    from jsonschema.exceptions import best_match

    for variant in _variants(value):
        first = next(_validator(schema_name).iter_errors(variant), None)
        if first is not None:
            raise _in_plain_words(best_match([first]), where)


def _variants(value: Any) -> list[Any]:
    """Return `value`, and a copy for each hidden value: `{a: 1, a: 2}` also gives `{a: 1}`."""
    variants = [value]
    if isinstance(value, Document):
        for key, item in value.pairs:
            hidden = item is not value[key]
            for inner in _variants(item)[0 if hidden else 1 :]:
                # Keep the other keys, which may be required. A large table of names has none such.
                variants.append({**(value if len(value) <= 16 else {}), key: inner})
    return variants


def _in_plain_words(error: Any, where: str) -> OpselError:
    schema = error.schema if isinstance(error.schema, dict) else {}
    hint = schema.get("description")
    found = _describe(error.instance)
    if error.validator == "type":
        wanted = error.validator_value
        words = [_TYPE_WORDS[name] for name in ([wanted] if isinstance(wanted, str) else wanted)]
        problem = f"expected {' or '.join(words)}, but found {found}"
    elif error.validator == "additionalProperties":
        known = schema.get("properties", {})
        key = next(key for key in error.instance if key not in known)
        problem = f"unknown key {quoted(key)}"
        hint = did_you_mean(key, known) or f"The keys here are {', '.join(known)}."
    elif error.validator == "required":
        key = next(key for key in error.validator_value if key not in error.instance)
        problem = f"the key {quoted(key)} is missing"
    elif error.validator in ("enum", "const"):
        allowed = error.validator_value if error.validator == "enum" else [error.validator_value]
        problem = f"expected {' or '.join(map(json.dumps, allowed))}, but found {found}"
    else:
        problem = f"{found} is not allowed here"
    path = " > ".join(
        f"item {step + 1}" if isinstance(step, int) else quoted(step)
        for step in error.absolute_path
    )
    return OpselError(f"at {path}: {problem}" if path else problem, where=where, hint=hint)


def _describe(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        return quoted(value)
    return "nothing" if value is None else json.dumps(value)[:40]
