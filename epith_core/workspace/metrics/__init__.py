"""Scoring masks against a truth. `workspace.report` makes the table of the logged scores."""
