"""A lossless tiled pyramid of a large image that has none, so that any view of it opens at once."""

from collections.abc import Iterator
from pathlib import Path

from epith_core.atomic import replacing
from epith_core.images.levels import BLOCK, IN_MEMORY_PIXELS, BlockLevel
from epith_core.images.pyramid import Pyramid
from epith_core.images.reader import open_image
from epith_core.images.rgb import Pixels
from epith_core.progress import Progress, unreported

LEVEL_STEP = 2


def viewing_copy(
    source: Path, target: Path, progress: Progress = unreported, name: str | None = None, scene: int | None = None
) -> bool:
    """Write the copy, whole or not at all, if `source` needs one. It has the source's pixels and microns."""
    with open_image(source, name, scene) as image:
        coarsest = image.stored_levels[-1]
        is_quick = isinstance(coarsest, BlockLevel) and coarsest.size.area <= IN_MEMORY_PIXELS
        if is_quick or image.size.area <= IN_MEMORY_PIXELS:
            return False
        with replacing(target) as partial:
            _write_pyramid(image, partial, progress)
    return True


def _write_pyramid(image: Pyramid, target: Path, progress: Progress) -> None:
    _append_level(image, 1, target, progress)
    downsample = 1
    while max(image.size.reduced(downsample)) > BLOCK.width:
        downsample *= LEVEL_STEP
        with open_image(target, image.name) as written:
            _append_level(written, downsample, target, progress)
    progress(1)


def _append_level(image: Pyramid, downsample: int, target: Path, progress: Progress) -> None:
    import tifffile

    size = image.size.reduced(downsample)

    def tiles() -> Iterator[Pixels]:
        for tile in size.box.tiles(BLOCK.width):
            # Each level is three quarters of the work that is left.
            progress(1 - (1 - 0.75 * tile.top / size.height) / downsample**2)
            yield image.read(tile, downsample)

    per_centimetre = 1e4 / (image.microns_per_pixel * downsample) if image.microns_per_pixel else 1
    with tifffile.TiffWriter(target, bigtiff=True, append=downsample > 1) as writer:
        writer.write(
            tiles(),
            shape=(*size.box.shape, 3),
            dtype="uint8",
            tile=BLOCK,
            photometric="rgb",
            compression="zstd",
            compressionargs={"level": 1},
            predictor=True,
            subfiletype=int(downsample > 1),
            resolution=(per_centimetre, per_centimetre),
            resolutionunit="centimeter",
            metadata=None,
            maxworkers=2,
            buffersize=16 * 1024**2,
        )
