"""Epith: outline, correct and grade epithelium in H&E images and whole slides."""
