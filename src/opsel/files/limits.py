"""Bounds on input, far above real use. docs/limits.md states each of them."""

MIB = 1 << 20

TEXT_BYTES = 16 * MIB
"""A list, an @ file, JSON, YAML, a log, a .part file or one C++ source file."""

C_ARRAY_BYTES = 128 * MIB
STREAM_BYTES = 128 * MIB
"""Stdin or a pipe, which cannot be mapped and so is held in memory."""

NESTING_DEPTH = 32
DOCUMENT_NODES = 200_000
"""Values in one JSON or YAML document, with each YAML alias counted in full."""

ARGUMENT_FILE_DEPTH = 16
SELECTORS = 100_000
NAME_LENGTH = 256
TENSOR_RANK = 64
KERNEL_SPECIALISATIONS = 4096
"""Kernel keys that one entry of a kernel-library YAML expands to."""

FLATBUFFER_TABLES = 2_000_000

LOG_LINES = 500_000
LOG_ERRORS = 100_000
INCLUDED_FILES = 1000
"""Files that one source pulls in with `#include`, `#embed` or `.incbin`."""

MODELS_IN_A_SOURCE = 1000
PYTHON_BYTES = 1 * MIB
"""A list in Python's or Buck's syntax. Python's parser takes far more memory than the text."""
