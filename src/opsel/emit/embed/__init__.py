"""Models in the binary: a C header for each, and a source with its bytes and its memory."""
