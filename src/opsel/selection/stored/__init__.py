"""The stored form of a selection, `selected_operators.yaml`."""
