"""Epith: outline, correct and grade epithelium in H&E images and whole slides.

import epith_core as epith

result = epith.segment("biopsy.png", microns_per_pixel=0.5)
epith.score(result, "truth.png")["dice"]
"""

import os

from epith_core.api import measure, open_workspace, score, segment
from epith_core.errors import EpithError

__all__ = ["EpithError", "measure", "open_workspace", "score", "segment"]

# Read when ONNX Runtime loads, whoever loads it. Its builds otherwise report to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Read when torch loads. On a busy computer, threads that spin while they wait slow inference and starve the app.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("KMP_BLOCKTIME", "1")
