"""The mask, drawing tools, clean-up, outlines, metrics and annotation formats."""
