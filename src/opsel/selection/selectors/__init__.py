"""Detection, and one loader for each kind of selector."""
