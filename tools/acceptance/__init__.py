"""Measures what ExecuTorch's kernels accept. docs/kernel-acceptance.md has the method."""
