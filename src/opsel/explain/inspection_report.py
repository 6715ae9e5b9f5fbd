"""The reports of `opsel inspect`."""

from collections.abc import Iterable
from typing import Any

from opsel.executorch.dtypes import DType, dtype_names, dtypes_text
from opsel.explain.inspection import Inspection
from opsel.files.terminal import Style, json_report, printable, some_of, table
from opsel.selection.stored import spelling
from opsel.selection.stored.build import spell_build


def dtypes_json(dtypes: Iterable[DType] | None) -> list[str] | None:
    return None if dtypes is None else dtype_names(dtypes)


def datatypes_text(datatypes: Iterable[str] | None) -> str:
    return "any" if datatypes is None else ", ".join(datatypes) or "none"


def inspection_table(inspection: Inspection, style: Style) -> str:
    selection = inspection.selection
    rows = [
        (
            name,
            "not recorded" if name in (inspection.unrecorded or ()) else dtypes_text(use.dtypes),
            inspection.libraries[name] or "unknown",
            some_of(use.selected_by),
        )
        for name, use in selection.operators.items()
    ]
    is_build = inspection.unrecorded is not None
    source = "IN" if is_build else "SELECTED BY"
    header: tuple[str, ...] = ("OPERATOR", "DTYPES", "LIBRARY", source)
    lines = [*table(header, rows, style), ""] if rows else []
    for backend, use in selection.delegated.items():
        nodes = [
            (node, datatypes_text(datatypes), some_of(list(use.selectors_of(node))))
            for node, datatypes in use.known_nodes.items()
        ]
        nodes += [("every node", "any", some_of(sorted(use.whole_for)))] if use.whole_for else []
        header = (f"NODE IN {backend}", "DATATYPES", source)
        lines += [*table(header, nodes, style), ""] if nodes else []
    lines.append(f"{'Registered' if is_build else 'Selected'}: {selection.summary}")
    for backend, selectors in selection.backends.items():
        target = inspection.backend_targets.get(backend)
        link = f"; link {target}" if target else ""
        whose = f"{'in' if is_build else 'for'} {some_of(sorted(selectors))}"
        lines.append(printable(f"Delegate: {backend} ({whose}{link})"))
    return "\n".join(lines)


def inspection_json(inspection: Inspection) -> str:
    selection = inspection.selection
    fields: dict[str, Any] = {"include_all_operators": selection.include_all_operators}
    if selection.every_operator:
        fields["all_operators_dtypes"] = dtypes_json(selection.every_operator.dtypes)
    fields["backends"] = list(selection.backends)
    fields["delegated"] = {
        backend: use.nodes for backend, use in selection.delegated.items() if use.recorded
    }
    fields["operators"] = {
        name: {
            "dtypes": dtypes_json(use.dtypes),
            "kernel_keys": use.kernel_keys,
            "library": inspection.libraries[name],
            "selected_by": use.selected_by,
            "calls": spelling.spell_calls(use, spelling.scalar_words),
            "call_tensors": {
                key: words
                for key, words in spelling.spell_calls(use, spelling.tensor_words).items()
                if words
            },
        }
        for name, use in selection.operators.items()
    }
    fields["facts_version"] = spelling.FACTS_VERSION
    if inspection.unrecorded is None:
        fields["record"] = spell_build(inspection.record)
    else:
        fields["unrecorded"] = sorted(inspection.unrecorded)
    return json_report(fields)
