"""Taking results out: the metrics table, masks, outlines, overlay pictures and training sets."""
