"""Reads and writes `acceptance.json`, which stores equal releases and equal grids only once."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "src/opsel/executorch/data/acceptance.json"


class Table:
    """The table, spelled out. `entries[library, operator, release]` maps key lengths to forms."""

    def __init__(self, path):
        self._path = Path(path)
        stored = json.loads(self._path.read_text()) if self._path.exists() else defaultdict(dict)
        grids = stored["grids"]
        self.highest_rank = stored["highest_rank"]
        self.modes = stored.get("modes", {})
        """For each `library operator mode`, the verdict of each release."""
        self.entries = {
            (library, operator, release): {
                length: (places, grids[dtypes], grids[layouts])
                for length, (places, dtypes, layouts) in entry.items()
            }
            for library, operators in stored["libraries"].items()
            for operator, by_releases in operators.items()
            for releases, entry in by_releases.items()
            for release in releases.split()
        }

    def write(self):
        """Write one line for each operator and each grid, so that a diff shows what changed."""
        grids, releases_of = {}, defaultdict(list)
        for (library, operator, release), entry in sorted(self.entries.items()):
            named = {
                length: [places, *(_named(grid, grids) for grid in both)]
                for length, (places, *both) in entry.items()
            }
            releases_of[library, operator, json.dumps(named)].append(release)
        libraries = defaultdict(lambda: defaultdict(dict))
        for (library, operator, named), releases in releases_of.items():
            libraries[library][operator][" ".join(releases)] = json.loads(named)
        sections = {
            "highest_rank": json.dumps(self.highest_rank, sort_keys=True),
            "modes": _compact(self.modes),
            "libraries": _lines({name: _compact(library) for name, library in libraries.items()}),
            "grids": _compact(grids),
        }
        self._path.write_text(_lines(sections) + "\n")


def _named(grid, grids):
    name = hashlib.sha256(grid.encode()).hexdigest()[:6]
    if grids.setdefault(name, grid) != grid:
        raise SystemExit(f"two grids have the name {name}: make the names longer")
    return name


def _compact(items):
    return _lines({key: json.dumps(value, separators=(",", ":")) for key, value in items.items()})


def _lines(texts):
    return "{\n" + ",\n".join(f'"{key}":{text}' for key, text in sorted(texts.items())) + "\n}"
