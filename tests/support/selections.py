"""Short ways to ask what opsel selected."""

import opsel as library
from support import MODELS, opsel

ADD, ADD_MUL, ADD_HALF, ADD_INT = (
    MODELS / f"{name}.pte" for name in ("add", "add_mul", "add_half", "add_int")
)
FLOAT_KEY = "v1/6;0,1|6;0,1|6;0,1|6;0,1"


def inspected(*args):
    result = opsel("inspect", "--format", "json", *args)
    assert result.status == 0, result.stderr
    return result.json("inspect")


def dtypes_of(*args):
    return {name: entry["dtypes"] for name, entry in inspected(*args)["operators"].items()}


def refusal(*args, status=2):
    """The message of a run that must fail."""
    result = opsel(*args)
    assert (result.status, result.stdout) == (status, "")
    assert result.stderr.count("opsel: error:") == 1
    return result.stderr


def compiled_files(*selectors, load=None, **options):
    """The generated files that can trigger a compile."""
    files = dict(library.generate(library.load(*selectors, **(load or {})), **options).files)
    # The memory header describes models, which a stored selection no longer has.
    del files["selected_operators.cmake"], files["opsel_memory.h"]
    return files


def library_yaml(*operators, namespace="acme"):
    return "".join(
        f"- op: {name}\n  kernels:\n    - arg_meta: null\n"
        f"      kernel_name: {namespace}::{name.replace('.', '_')}\n"
        for name in operators
    )
