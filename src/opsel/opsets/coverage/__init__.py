"""Whether the calls of a selection fit an operator set."""
