"""Which calls ExecuTorch's own kernels accept, as measured by running them."""
