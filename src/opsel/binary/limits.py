"""Bounds on a linked binary and its map. docs/size.md states each of them."""

from opsel.files.limits import MIB

CODE_BYTES = 128 * MIB
SYMBOLS = 1_000_000
MAP_BYTES = 256 * MIB
MAP_SECTIONS = 2_000_000
"""The most sections, input and output, that a map may list."""

MODEL_CANDIDATES = 256
"""The most places that are tried as the start of an embedded model."""
