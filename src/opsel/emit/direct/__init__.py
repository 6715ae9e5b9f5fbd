"""Direct calls: C++ that calls a static model's kernels itself, with no interpreter."""
