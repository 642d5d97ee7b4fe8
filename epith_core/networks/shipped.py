"""The models that come with Epith."""

from pathlib import Path

DEFAULT_MODEL = "compact"
ACCURATE_MODEL = "accurate"
PURPOSES = {
    DEFAULT_MODEL: "Quick enough for whole slides on a laptop. Start with this one.",
    ACCURATE_MODEL: "The best outlines, and the best start for retraining on a few of your own pictures, but slower.",
    "epithnet-64": "The EpithNet paper's largest single network, for comparing with that paper.",
    "epithnet-mc": "The EpithNet paper's multi-crop network, for comparing with that paper.",
}
WEIGHTS_FOLDER = Path(__file__).parent / "weights"
SHIPPED_MODELS = {name: WEIGHTS_FOLDER / f"{name}.safetensors" for name in PURPOSES}
SCALE_FINDER = WEIGHTS_FOLDER / "scale-finder.safetensors"
