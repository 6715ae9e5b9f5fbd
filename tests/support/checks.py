"""Short ways to ask `opsel check`."""

from support import opsel


def checked(*args):
    """Return the JSON report, once it agrees with its schema and with the exit status."""
    result = opsel("check", *args, "--format=json")
    assert result.status < 2, result.stderr
    report = result.json("check")
    assert result.status == (not report["ok"])
    assert not (report["ok"] and report["gaps"])
    return report


def gaps(*args):
    """Return each gap as its kind, its name, its first dtypes and the builds that have it."""
    return [
        " ".join([gap["kind"], gap["name"], *gap["dtypes"][:3], *gap["builds"]])
        for gap in checked(*args)["gaps"]
    ]
