"""Bytes or text to records. No policy."""
