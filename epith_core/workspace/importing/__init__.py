"""Bringing in images with their masks, outlines and label sheets: what goes with what, a preview, and the import."""
