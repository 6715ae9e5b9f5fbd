"""The generated source of a model's test."""
