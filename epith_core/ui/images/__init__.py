"""The parts of the Images screen."""
