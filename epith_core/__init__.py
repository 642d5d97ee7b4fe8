"""Epith: outline, correct and grade epithelium in H&E images and whole slides."""

import os

# Read when ONNX Runtime loads, whoever loads it. Its builds otherwise report to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Read when torch loads. On a busy computer, threads that spin while they wait slow inference and starve the app.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("KMP_BLOCKTIME", "1")
