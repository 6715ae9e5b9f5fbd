"""`opsel inspect`, `opsel diff` and `opsel why`."""
