"""`opsel size`: a model's memory, and where a binary's bytes go."""
