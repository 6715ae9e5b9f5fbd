"""Files, text, JSON and YAML, FlatBuffers, C and C++ source, and the terminal."""
