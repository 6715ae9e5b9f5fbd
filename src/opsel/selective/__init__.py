"""The selective build: the dtype table, source pruning, the registry and the build files."""
