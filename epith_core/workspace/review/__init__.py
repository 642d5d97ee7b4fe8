"""Reviewing one image: what is on screen, and the commands by which a reader stores anything there."""
