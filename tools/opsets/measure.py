"""Lowers every sample to one set, runs the result, and records it in the set's table.

    python -m opsets.measure SET [--check] [--only OPERATOR...]

With --check it writes nothing, and exits 1 if the table would change. docs/operator-sets.md says
what each set needs installed.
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
from importlib import import_module
from typing import Any

import torch

from opsel.opsets.coverage.forms import form_of
from opsel.opsets.lowering_rows import write_lowerings
from opsel.opsets.model import Lowering, OperatorSet, Outcome
from opsel.opsets.shipped import SET_NAMES, shipped_set
from opsets import store
from opsets.sample import Sample, Trial, agrees
from opsets.samples import all_samples, calls, real
from opsets.statements import statements


def probe(name: str) -> Any:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    return import_module(f"opsets.probe_{'aten' if name in ('core-aten', 'edge') else name}")


def describe(name: str) -> str:
    """Also the control: the probe's floor must match PyTorch's floor, and not its ceil."""
    floor, ceil = calls("floor ceil", real())
    results = probe(name).lower(floor, shipped_set(name)).results
    if not results or not agrees(results, floor.expected()) or agrees(results, ceil.expected()):
        raise RuntimeError("the probe cannot tell floor from ceil, so it measures nothing")
    description: str = probe(name).describe()
    return description


def attempt(name: str, place: int) -> Trial:
    sample = all_samples()[place]
    try:
        trial: Trial = probe(name).lower(sample, shipped_set(name))
    except Exception as error:
        print(f"{sample.operator}: {str(error.__cause__ or error)[:200]!r}", file=sys.stderr)
        return Trial(Outcome.FAILED, note="the converter or its runtime failed on the sample")
    if trial.results is not None and not agrees(trial.results, sample.expected()):
        return Trial(Outcome.FAILED, note="the converted sample did not match PyTorch")
    return trial._replace(results=None)


def needs_measuring(sample: Sample, opset: OperatorSet) -> bool:
    call, allowed = sample.call(), opset.tensors.dtypes
    if any(name in opset.operators for name in call.signature.names):
        return False
    # WebNN's limits are a minimum, which a backend may exceed.
    if allowed is None or opset.name == "webnn":
        return True
    return all(opset.dtype_name(one) in allowed for _, one in call.dtypes())


def trials(name: str, places: Iterable[int]) -> Iterator[Trial]:
    """Converters can crash, so they run in a process that is replaced when they do."""
    pool = _worker()
    for place in places:
        try:
            yield pool.submit(attempt, name, place).result()
        except BrokenProcessPool:
            pool = _worker()
            yield Trial(Outcome.FAILED, note="the converter crashed on the sample")
    pool.shutdown()


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def measure(name: str, only: list[str]) -> dict[str, list[Lowering]]:
    chosen = {
        place: sample
        for place, sample in enumerate(all_samples())
        if (not only or sample.operator in only) and needs_measuring(sample, shipped_set(name))
    }
    rows: dict[str, list[Lowering]] = defaultdict(list)
    for done, (trial, sample) in enumerate(zip(trials(name, chosen), chosen.values(), strict=True)):
        call, steps = sample.call(), tuple(dict.fromkeys(trial.steps))
        row = Lowering(trial.outcome, steps, form_of(call), call.dtypes(), trial.note)
        rows[sample.operator].append(row)
        if done % 50 == 49:
            print(f"{done + 1} of {len(chosen)}", file=sys.stderr)
    outcomes = Counter(row.outcome.value for found in rows.values() for row in found)
    print(f"{name}: {len(chosen)} samples:", ", ".join(f"{n} {k}" for k, n in outcomes.items()))
    for operator, stated in statements(name).items():
        if not only or operator in only:
            rows[operator].append(stated)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=SET_NAMES)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--only", nargs="+", default=[], metavar="OPERATOR", help="as aten::abs")
    options = parser.parse_args()
    with _worker() as pool:
        description = pool.submit(describe, options.set).result()
    rows = measure(options.set, options.only)
    kept = store.read(options.set).get("lowerings", {}) if options.only else {}
    lowerings = kept | {operator: write_lowerings(found) for operator, found in rows.items()}
    fields = {"measured_with": description, "lowerings": dict(sorted(lowerings.items()))}
    return int(store.update(options.set, fields, options.check) and options.check)


if __name__ == "__main__":
    sys.exit(main())
