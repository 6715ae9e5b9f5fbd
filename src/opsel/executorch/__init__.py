"""What ExecuTorch is: its dtypes, names, programs, logs and kernel libraries."""
