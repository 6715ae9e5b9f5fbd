"""Reads a build that is already made: its binaries, and what it recorded of itself."""
