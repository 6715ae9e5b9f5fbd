"""Finds the models inside other files: binaries, and C, C++ or assembly source."""
