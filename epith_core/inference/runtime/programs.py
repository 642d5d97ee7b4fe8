"""Finds a model's program in the package or the cache, or else makes it.

Tracing a network takes seconds, and is done once for each shape of network. A program is quick to make from that.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from safetensors.numpy import load

from epith_core.atomic import replacing
from epith_core.errors import StorageError
from epith_core.inference.runtime.program import Levels, Program
from epith_core.inference.version import PIPELINE_VERSION
from epith_core.networks.card import CENTRE, SPREAD
from epith_core.networks.model import Model, Weights, read_model
from epith_core.networks.shipped import SCALE_FINDER, SHIPPED_MODELS

if TYPE_CHECKING:
    from epith_core.networks.network import Network

SHIPPED_FOLDER = Path(__file__).with_name("shipped")
PIXEL_LEVELS = {"centred": Levels(1 / SPREAD, int(CENTRE)), "unit": Levels(1 / 255, 0)}
"""The normalisations that the bytes of a picture can stand for as they are."""


def program_for(model: Model, folder: Path | None = None) -> Program | None:
    """None for a model whose input or patches need torch. What has to be made is kept in `folder`, or the cache."""
    card = model.card
    if card.evaluation != "dense" or card.colour_spaces != ("rgb",) or card.normalisation not in PIXEL_LEVELS:
        return None
    shape, pixels = f"{card.architecture}-{card.output_stride}-{card.outputs}", PIXEL_LEVELS[card.normalisation]
    return _program(shape, model.content_hash, model.weights, pixels, lambda: model.network, folder)


def scale_finder_session(folder: Path | None = None) -> Any:
    """On one thread: its crops are too small to share out."""

    def network() -> Network:
        from epith_core.networks.scale_finder import ScaleFinder

        return ScaleFinder().eval()

    content = SCALE_FINDER.read_bytes()
    weights, content_hash = load(content), hashlib.sha256(content).hexdigest()
    program = _program(SCALE_FINDER.stem, content_hash, weights, PIXEL_LEVELS["centred"], network, folder)
    return program.start(weights, threads=1)


def write_shipped_programs() -> None:
    """So that the first command after an install is as quick as any other."""
    for path in SHIPPED_FOLDER.glob("*"):
        path.unlink()
    for path in SHIPPED_MODELS.values():
        program_for(read_model(path), SHIPPED_FOLDER)
    scale_finder_session(SHIPPED_FOLDER)


def _program(
    shape: str,
    content_hash: str,
    weights: Weights,
    pixels: Levels,
    network: Callable[[], Network],
    folder: Path | None,
) -> Program:
    def build() -> Program:
        from epith_core.inference.runtime.building import build_program
        from epith_core.inference.runtime.tracing import traced

        checked = network()
        graph = _kept(f"{shape}.graph", bytes, lambda: traced(checked).SerializeToString(), folder)
        return build_program(graph, weights, pixels)

    return _kept(f"{shape}-{content_hash[:24]}.program", Program, build, folder)


def _kept[Kept](name: str, kind: type[Kept], make: Callable[[], Kept], folder: Path | None) -> Kept:
    name = f"{PIPELINE_VERSION}-{name}"
    path = SHIPPED_FOLDER / name
    if not path.exists():
        path = (folder or _cache_folder()) / name
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    made = make()
    # With nowhere to keep it, it is only made again next time.
    with suppress(StorageError), replacing(path) as partial:
        partial.write_bytes(msgspec.msgpack.encode(made))
    return made


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("EPITH_CACHE") or user_cache_path("epith", appauthor=False)) / "programs"


if __name__ == "__main__":
    write_shipped_programs()
