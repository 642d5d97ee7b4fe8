"""The device that the user asks for. Reading it needs no torch."""

import os
import re

from epith_core.errors import InputError


def chosen_device() -> str | None:
    """`EPITH_DEVICE`; None leaves the choice to Epith."""
    name = os.environ.get("EPITH_DEVICE", "").strip().lower() or "auto"
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise InputError(f"EPITH_DEVICE must be auto, cpu, cuda, cuda:NUMBER or mps, not {name}.")
    return None if name == "auto" else name
