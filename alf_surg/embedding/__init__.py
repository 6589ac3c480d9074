"""Freezing a backbone, making it fast, and embedding each frame once. `embedder.Embedder` is the way in."""
