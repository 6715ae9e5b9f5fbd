"""A selection of operators: how it is loaded, assigned to libraries and stored."""
