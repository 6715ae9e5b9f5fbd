"""The library interface. The names that `opsel` exports are the public ones."""
