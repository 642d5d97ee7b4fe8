"""Correcting a prediction from a few strokes."""
