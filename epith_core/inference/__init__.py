"""Device and precision, tiling, and learning from strokes."""
