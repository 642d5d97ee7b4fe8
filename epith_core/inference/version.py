"""Part of the key of cached predictions and programs. Raise it with any change that moves the probabilities."""

PIPELINE_VERSION = 2
