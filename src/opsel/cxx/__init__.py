"""Reads C and C++ source without a compiler."""
