"""The requests that the CMake package makes of opsel."""
