"""Reviewing one image: what is on screen, the gestures that correct it, and approval."""
