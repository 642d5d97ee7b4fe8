"""The Images screen."""
