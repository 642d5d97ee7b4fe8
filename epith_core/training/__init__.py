"""Sampling, augmentation, losses, recipes and the one training loop."""
