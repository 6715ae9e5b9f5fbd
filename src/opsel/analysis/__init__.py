"""Pure functions from values to result records. No printing."""
