"""The smallest ExecuTorch runtime that is certain to run your models."""

__version__ = "0.1.0"
