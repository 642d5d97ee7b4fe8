"""The part of the Images screen by which files come in."""
