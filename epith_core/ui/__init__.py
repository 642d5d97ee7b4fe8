"""Widgets that pages share, route handlers and the viewer."""
