"""Direct calls: a model as C++ that calls its kernels, with no interpreter."""
