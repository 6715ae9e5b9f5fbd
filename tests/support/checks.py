"""Short ways to ask `opsel check`."""

import opsel as library
from support import opsel

ALL_DTYPES, ENOUGH_MEMORY = "--assume=all-dtypes", "--assume=enough-memory"


def checked(*args):
    """Return the JSON report, once it agrees with its schema and with the exit status."""
    result = opsel("check", *args, "--format=json")
    assert result.status in (0, 1, 3), result.stderr
    report = result.json("check")
    assert result.status == {"ok": 0, "gap": 1, "undecided": 3}[report["answer"]]
    assert report["ok"] == (result.status == 0)
    assert not (report["ok"] and (report["gaps"] or report["undecided"]))
    return report


def gaps(*args):
    """Return each gap and, after a `?`, each doubt. So an empty list means exit status 0.

    `dtype aten::add.out Int arm64` is a kind, a name, the first dtypes and the builds that have it.
    """
    report = checked(*args)
    return [
        " ".join([gap["kind"], gap["name"], *gap["dtypes"][:3], *gap["builds"]])
        for gap in report["gaps"]
    ] + [" ".join(["?", it["kind"], *it["names"], *it["builds"]]) for it in report["undecided"]]


def stock_gaps(*args):
    """Do as `gaps` does, for a binary with no record whose dtypes are vouched for."""
    return gaps(*args, ALL_DTYPES)


def generated(name, *selectors, kernels=("portable",)):
    """Return the text of one file that `generate` writes."""
    return library.generate(library.load(*selectors, kernels=kernels)).files[name]


def record(*selectors, **options):
    """Return the C++ that puts the record of this selection in a binary."""
    return generated("opsel_selection_note.cpp", *selectors, **options)
