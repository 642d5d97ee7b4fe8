"""Measurements and suggested grades on the Review, Models and Export screens."""
