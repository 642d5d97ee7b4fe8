"""Measurements and suggested grades on the Review and Models screens."""
