"""What opsel knows about kernel libraries, ATen and operator sets. `tools/` makes the data."""
