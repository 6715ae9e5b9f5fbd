"""Which dtypes and which kernel sources a selection needs."""
