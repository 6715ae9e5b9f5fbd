"""Lowers every sample to one set, runs the result, and records it in the set's table.

    python -m opsets.measure SET [--check] [--only OPERATOR...]

With --check it writes nothing, and exits 1 if the table would change. `tosa-int` measures the int8
samples, which tosa's table holds. `tosa-fp` measures only the lookups, and inherits the rest.
docs/operator-sets.md says what each set needs installed.
"""

from __future__ import annotations

import argparse
import logging
import multiprocessing
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from typing import Any

import torch

from opsel.executorch.dtypes import DType
from opsel.opsets.call import Call
from opsel.opsets.coverage.forms import form_of
from opsel.opsets.model import Lowering, OperatorSet, Outcome
from opsel.opsets.shipped import SET_NAMES, shipped_set
from opsets import store
from opsets.quantized_samples import int8_samples, quantization_samples
from opsets.sample import Sample, Trial, agrees
from opsets.samples import all_samples, calls, real
from opsets.statements import statements

INT8 = "tosa-int"
PROBES = {"core-aten": "aten", "edge": "aten", INT8: "tosa_int", "tosa-fp": "tosa"}
LOOKUPS = ("aten::embedding", "aten::index_select", "aten::index.Tensor")
"""TOSA's floating-point profile cannot reshape int32 indices, so these become other steps there."""


def probe(name: str) -> Any:
    """Return the module that converts samples to this set and runs them."""
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    return import_module(f"opsets.probe_{PROBES.get(name, name)}")


def describe(name: str) -> str:
    """Name the probe's tools, after a control: its floor must match floor, and not ceil."""
    floor, ceil = calls("floor ceil", real())
    trial = probe(name).lower(floor, shipped_set(name))
    matched = [
        agrees(trial.results or (), sample.expected(), trial.tolerance) for sample in (floor, ceil)
    ]
    if matched != [True, False]:
        raise RuntimeError("the probe cannot tell floor from ceil, so it measures nothing")
    description: str = probe(name).describe()
    return description


@cache
def samples_of(name: str) -> list[Sample]:
    """Return the samples that are measured for a set."""
    if name == INT8:
        return int8_samples()
    if name == "tosa-fp":
        return [sample for sample in samples_of("tosa") if sample.operator in LOOKUPS]
    samples = (*all_samples(), *quantization_samples())
    return [sample for sample in samples if needs_measuring(sample, shipped_set(name))]


def measured_call(name: str, sample: Sample) -> Call:
    """Return the call that a sample's row speaks for."""
    return sample.call().with_floats_as(DType.Char) if name == INT8 else sample.call()


def needs_measuring(sample: Sample, opset: OperatorSet) -> bool:
    """A set skips its own operators, and the dtypes that it takes nowhere."""
    call, allowed = sample.call(), opset.tensors.dtypes
    if any(name in opset.operators for name in call.signature.names):
        return False
    # WebNN's limits are a minimum, which a backend may exceed.
    if allowed is None or opset.name == "webnn":
        return True
    return all(opset.dtype_name(dtype) in allowed for _, dtype in call.dtypes())


def attempt(name: str, place: int) -> Trial:
    """Lower and run one sample, and compare its results with PyTorch's."""
    sample = samples_of(name)[place]
    try:
        trial: Trial = probe(name).lower(sample, shipped_set(name))
    except Exception as error:
        print(f"{sample.operator}: {str(error.__cause__ or error)[:200]!r}", file=sys.stderr)
        return Trial(Outcome.FAILED, note="the converter or its runtime failed on the sample")
    expected = trial.expected or sample.expected()
    if trial.results is not None and not agrees(trial.results, expected, trial.tolerance):
        return Trial(Outcome.FAILED, note="the converted sample did not match PyTorch")
    return trial._replace(results=None, expected=None)


def trials(name: str, places: Iterable[int], pool: ProcessPoolExecutor) -> Iterator[Trial]:
    """Converters can crash, so they run in a process that is replaced when they do."""
    for place in places:
        try:
            yield pool.submit(attempt, name, place).result()
        except BrokenProcessPool:
            pool = _worker()
            yield Trial(Outcome.FAILED, note="the converter crashed on the sample")
    pool.shutdown()


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def measure(name: str, only: list[str], pool: ProcessPoolExecutor) -> dict[str, list[Lowering]]:
    """Return the rows of the operators that match `only`: the measured ones, then the stated."""
    chosen = {
        place: sample
        for place, sample in enumerate(samples_of(name))
        if _matches(sample.operator, only)
    }
    rows: dict[str, list[Lowering]] = defaultdict(list)
    pairs = zip(trials(name, chosen, pool), chosen.values(), strict=True)
    for done, (trial, sample) in enumerate(pairs, 1):
        call, steps = measured_call(name, sample), tuple(dict.fromkeys(trial.steps))
        row = Lowering(trial.outcome, steps, form_of(call), call.dtypes(), trial.note)
        rows[sample.operator].append(row)
        if done % 25 == 0:
            print(f"{done} of {len(chosen)}", file=sys.stderr)
    outcomes = Counter(row.outcome.value for found in rows.values() for row in found)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    print(f"{name}: {len(chosen)} samples: {tally}")
    for operator, stated in statements(name).items():
        if _matches(operator, only):
            rows[operator].append(stated)
    return rows


def _matches(operator: str, patterns: list[str]) -> bool:
    return not patterns or any(fnmatchcase(operator, pattern) for pattern in patterns)


def main() -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=SET_NAMES)
    parser.add_argument("--check", action="store_true")
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="OPERATOR", help="as aten::abs or 'quantized*'"
    )
    options = parser.parse_args()
    pool = _worker()
    description = pool.submit(describe, options.set).result()
    rows = measure(options.set, options.only, pool)
    table, key = (
        ("tosa", "integer_lowerings") if options.set == INT8 else (options.set, "lowerings")
    )
    kept = store.read(table).get(key, {}) if options.only else {}
    lowerings = kept | {operator: store.write_lowerings(found) for operator, found in rows.items()}
    changed = [
        store.update(options.set, {"measured_with": description}, check=options.check),
        store.update(table, {key: dict(sorted(lowerings.items()))}, check=options.check),
    ]
    return int(options.check and any(changed))


if __name__ == "__main__":
    sys.exit(main())
