"""Part of a prediction's cache key. Raise it with any change that moves the probabilities."""

PIPELINE_VERSION = 1
