"""Measuring the workspace's images, ruling on their pieces, and training and asking the grader."""
