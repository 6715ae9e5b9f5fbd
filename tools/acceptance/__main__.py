"""Measures what ExecuTorch's kernels accept, and updates opsel's table with it.

    cd tools
    python -m acceptance --wheel /path/to/site-packages/executorch
    python -m acceptance --runner 1.4.1 portable,quantized ./runner

A wheel has the optimized kernels, the portable ones that those do not replace, and the quantized
ones. A runner is `runner.cpp`, linked with the libraries that are named, strongest first.
Each updates only the entries that it measures. `--cross-check` changes nothing: it runs the sample
inputs of PyTorch's own tests, and exits 1 if one runs that the shipped table refuses.
"""

import argparse
import re
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from acceptance.arguments import ones
from acceptance.cross_check import cross_check
from acceptance.recipes import RECIPES
from acceptance.runners import FAILED, RAN, Runner, build_for_wheel
from acceptance.samples import mode_calls, sample_calls, schema_of
from acceptance.single_call import SingleCall
from acceptance.sweep import measure
from acceptance.table import SHIPPED, Table
from opsel.executorch.library import PRIM
from opsel.executorch.release import named_release

WHEEL_LIBRARIES = ("optimized", "portable", "quantized")
# These copy between devices, so they refuse every call on a host that has only a CPU.
NOT_MEASURED = ("et_copy::_d2h_copy.out", "et_copy::_h2d_copy.out")
_HIGHEST_RANK_TRIED = 64
_VERDICTS = {RAN: "+", FAILED: "-"}


class Subject(NamedTuple):
    """A runner, with the library that each of its operators comes from."""

    release: str
    runner: Runner
    library_of: dict[str, str]


def subject(version, libraries, path):
    """Describe a runner that was linked with `libraries`, strongest first."""
    release = named_release(version)
    tables = release.tables()
    library_of = {operator: name for name in reversed(libraries) for operator in tables[name]}
    if missing := sorted(library_of.keys() - RECIPES.keys() - set(NOT_MEASURED)):
        raise SystemExit(f"add a recipe to recipes.py for: {', '.join(missing)}")
    library_of |= dict.fromkeys(tables[PRIM], PRIM)
    return Subject(release.versions[0], Runner(path), library_of)


def highest_rank(runner):
    """Return the highest rank of a tensor that the runtime loads."""
    operator = "aten::_local_scalar_dense"
    for rank in range(_HIGHEST_RANK_TRIED):
        call = {"self": ones(0)._replace(shape=(1,) * (rank + 1)), "result": 0}
        if runner.sweep(SingleCall(operator, schema_of(operator), call).data, []) != RAN:
            return rank
    return _HIGHEST_RANK_TRIED


def update(table, subjects, operators):
    """Measure each operator on each subject that has it, and write the table."""
    for release, runner, _ in subjects:
        table.highest_rank[release] = highest_rank(runner)
        if not table.highest_rank[release]:
            raise SystemExit(f"the runner for {release} runs no program. {runner.first_error}")
    for operator in operators:
        having = [subject for subject in subjects if operator in subject.library_of]
        if not having:
            continue
        schema = schema_of(operator)
        samples = [SingleCall(operator, schema, call) for call in sample_calls(operator)]
        for release, runner, library_of in having:
            for mode, call in mode_calls(operator).items():
                outcome = runner.sweep(SingleCall(operator, schema, call).data, [])
                key = f"{library_of[operator]} {operator} {mode}"
                table.modes.setdefault(key, {})[release] = _VERDICTS.get(int(outcome), "~")
            entry = measure(runner, samples)
            # A broken sample or runner must not be stored as a kernel that refuses everything.
            if any(re.search("[+~]", layouts) for _, _, layouts in entry.values()):
                table.entries[library_of[operator], operator, release] = entry
            else:
                print(
                    f"{operator}: no call ran on {release}, so it is left out: {runner.first_error}"
                )
    table.write()


def _wheel_version(package):
    return re.search(r"__version__ = .([\w.]+)", (Path(package) / "version.py").read_text())[1]


def main(arguments=None):
    parser = argparse.ArgumentParser(
        prog="acceptance", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--wheel", action="append", default=[], metavar="PACKAGE_FOLDER")
    parser.add_argument(
        "--runner", action="append", default=[], nargs=3, metavar=("VERSION", "LIBRARIES", "PATH")
    )
    parser.add_argument("--only", nargs="+", default=["*"], metavar="OPERATOR_PATTERN")
    parser.add_argument("--table", default=SHIPPED, help="the file to update")
    parser.add_argument("--cross-check", action="store_true")
    options = parser.parse_args(arguments)
    if not options.wheel and not options.runner:
        parser.error("give --wheel or --runner")
    with tempfile.TemporaryDirectory() as folder:
        subjects = [
            subject(
                _wheel_version(wheel), WHEEL_LIBRARIES, build_for_wheel(wheel, f"{folder}/{at}")
            )
            for at, wheel in enumerate(options.wheel)
        ]
        for version, libraries, path in options.runner:
            subjects.append(subject(version, libraries.split(","), Path(path).resolve()))
        operators = [
            operator
            for operator in sorted(RECIPES)
            if any(fnmatch(operator, pattern) for pattern in options.only)
        ]
        try:
            if options.cross_check:
                raise SystemExit(1 if cross_check(subjects, operators) else 0)
            update(Table(options.table), subjects, operators)
        finally:
            for release, runner, _ in subjects:
                print(f"{release}: {runner.calls:,} calls")
                runner.close()


if __name__ == "__main__":
    main()
