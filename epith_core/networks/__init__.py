"""Architectures, model files and the shipped weights."""
