"""Reads a kernel's dtype switches from its source."""
