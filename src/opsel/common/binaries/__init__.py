"""Readers for compiled code: linked programs, libraries, flash images and their archives."""
