"""Open a picture or slide, read a region at a scale, find tissue."""
