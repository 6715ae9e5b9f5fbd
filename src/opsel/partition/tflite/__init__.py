"""Reads `.tflite` and `.circle` models."""
