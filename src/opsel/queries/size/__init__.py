"""`opsel size`: what a model needs, and where the bytes of a linked program went."""
