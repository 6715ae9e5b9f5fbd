"""Which parts of a delegate the selected models can reach."""
