"""Masks as other programs keep them: label pictures, QuPath GeoJSON, and ASAP and ImageScope XML."""
