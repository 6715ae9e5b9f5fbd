"""Every file that opsel generates."""
