"""The names of the files for a build without CMake, which need not import the C++ scanner."""

SOURCES_FILE = "kernel_sources.txt"
FLAGS_FILE = "kernel_flags.txt"
PRELUDE_FILE = "opsel_kernel_prelude.h"
SOURCE_LIST_FILES = (SOURCES_FILE, FLAGS_FILE, PRELUDE_FILE)
