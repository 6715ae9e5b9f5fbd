"""Frozen values. No I/O."""
