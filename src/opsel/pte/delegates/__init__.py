"""What is inside the blobs that delegates compiled. Their weights are never read."""
