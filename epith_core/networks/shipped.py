"""The models that come with Epith."""

from pathlib import Path

DEFAULT_MODEL = "compact"
SHIPPED_MODELS = {
    name: Path(__file__).parent / "weights" / f"{name}.safetensors"
    for name in (DEFAULT_MODEL, "epithnet-64", "epithnet-mc")
}
