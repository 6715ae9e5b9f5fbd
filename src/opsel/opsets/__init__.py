"""Operator sets, and whether a model fits one."""
