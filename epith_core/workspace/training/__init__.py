"""Retraining on a workspace's approved truth, and judging the result."""
