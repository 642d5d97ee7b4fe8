"""From an image file to a mask file, with nothing stored."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from epith_core.errors import EpithError, InputError
from epith_core.images.reader import open_image, several_scenes
from epith_core.images.source import ImageSource
from epith_core.inference.teaching.marks import read_marks
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.names import safe_stem, stem_of
from epith_core.masks.files.writing import MaskFormat, mask_files, mask_name
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.networks.card import ModelCard
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale
from epith_core.workspace.exporting.manifest import Entry, Holds, Subject
from epith_core.workspace.exporting.output_folder import OutputFolder
from epith_core.workspace.images.file_scale import SpotChecks, dropped_tag_notice, with_estimate
from epith_core.workspace.images.grids import scale_and_grid
from epith_core.workspace.images.identity import ImageFile, identify, scene_name

if TYPE_CHECKING:
    from epith_core.networks.model import Model


@dataclass(frozen=True)
class SegmentOptions:
    model: Path
    out: Path
    microns_per_pixel: float | None = None
    mask_format: MaskFormat | None = None
    strokes: Path | None = None
    """A picture of green and red strokes that correct the prediction."""
    replace: bool = False
    """Whether a file that Epith did not write may be replaced."""
    squamous_only: bool = False
    kinds: bool = False
    """Whether the file says which epithelium is squamous and which glandular."""


class Outline(NamedTuple):
    mask: Raster
    probability: ProbabilityMap
    device: str


class SegmentTask(NamedTuple):
    path: Path
    stem: str
    scene: int | None


@dataclass(frozen=True)
class Segmented:
    image_name: str
    mask_file: Path
    scale: Scale
    device: str
    entry: Entry
    """Its line in the folder's manifest."""
    notice: str | None = None


def model_file(name_or_path: str | None) -> Path:
    """What `--model` means to a command that stores nothing: only a trained model's name opens the workspace."""
    chosen = name_or_path or DEFAULT_MODEL
    if chosen in SHIPPED_MODELS:
        return SHIPPED_MODELS[chosen]
    if Path(chosen).is_file():
        return Path(chosen)
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import find_model

    with Workspace.existing_or_blank() as workspace:
        return find_model(workspace, chosen).path


def require_kinds(card: ModelCard) -> None:
    if not card.tells_kinds:
        raise InputError(
            f"The model {card.name} cannot tell squamous epithelium from glandular, as it has no output for that. "
            "Use compact or accurate, or outline all epithelium."
        )


def outline_source(
    source: ImageSource,
    model: Model,
    grid: MaskGrid,
    microns_per_pixel: float,
    progress: Progress = unreported,
    *,
    squamous_only: bool = False,
    kinds: bool = False,
    marks: Raster | None = None,
) -> Outline:
    """The mask at the model's saved settings: 0 and 1, or labelled with its `kinds`. `marks` are teaching strokes."""
    from epith_core.inference.predict import predict

    if squamous_only or kinds:
        require_kinds(model.card)
    output, settings = predict(source, model, microns_per_pixel, progress), model.card.outline
    probability, kind_map = output.probability, None
    if squamous_only or kinds:
        probability, kind_map = output.with_kinds(microns_per_pixel, squamous_only=squamous_only)
    mask = outline_mask(probability, grid.size, grid.downsample, microns_per_pixel, settings)
    if marks:
        from epith_core.inference.teaching.correction import Correction, Start
        from epith_core.inference.teaching.features import Scenery

        scenery = Scenery(source, model, microns_per_pixel, probability)
        mask = Correction(scenery, Start(mask, mask, grid.downsample, settings), marks).outline(progress)
    return Outline(kind_map.labelled(mask, grid.downsample) if kinds and kind_map else mask, probability, output.device)


def segment_tasks(paths: Sequence[Path], folder: OutputFolder) -> list[SegmentTask]:
    """A task for each scene of each file. An image keeps the name that its mask has in the folder."""
    found: list[tuple[Path, str, int | None]] = []
    for path in paths:
        scenes = []
        with suppress(EpithError):  # Segmenting the file says why.
            scenes = several_scenes(path)
        found += [(path, scene_name(path.name, each), each.number) for each in scenes] or [(path, path.name, None)]
    wanted = [(safe_stem(stem_of(name)), _test_for(path, scene)) for path, name, scene in found]
    stems = folder.stems_for(wanted)
    return [SegmentTask(path, stem, scene) for (path, _, scene), stem in zip(found, stems, strict=True)]


def _test_for(path: Path, scene: int | None) -> Callable[[Subject], bool]:
    """Whether an earlier mask is of this image. The file is read only if it lies elsewhere than that mask's did."""

    @cache
    def image_hash() -> str | None:
        with suppress(EpithError):
            return _image_file(path, scene).content_hash
        return None

    return lambda subject: subject.path_digest == _path_digest(path, scene) or subject.image_sha256 == image_hash()


def _path_digest(path: Path, scene: int | None) -> str:
    return hashlib.sha256(os.fsencode(f"{path.resolve()} {scene}")).hexdigest()[:16]


def _image_file(path: Path, scene: int | None) -> ImageFile:
    return next(file for file in identify(path) if scene in (None, file.scene_number))


def segment_file(
    path: Path,
    stem: str,
    options: SegmentOptions,
    progress: Progress = unreported,
    checks: SpotChecks | None = None,
    *,
    scene: int | None = None,
    folder: OutputFolder | None = None,
) -> Segmented:
    """Write `<stem>_mask.png` or `<stem>.geojson`. A missing scale is estimated; `checks` tests a stated one.

    A batch passes its `folder`, so that the manifest is read only once.
    """
    from epith_core.inference.predict import cached_model

    model, folder = cached_model(options.model), folder or OutputFolder(options.out, replace=options.replace)
    with ThreadPoolExecutor(1) as hashing, open_image(path, scene=scene) as source:
        name = mask_name(stem, source.size, options.mask_format)
        folder.check([name])
        identified = hashing.submit(_image_file, path, scene)
        scale, grid = scale_and_grid(source, Scale(options.microns_per_pixel))
        notice = dropped_tag_notice(path.name, source, scale)
        if not scale.is_stated:
            scale = with_estimate(scale, source)
        elif checks:
            scale = checks.checked(scale, source)
        outline = outline_source(
            source,
            model,
            grid,
            scale.working_microns_per_pixel,
            progress,
            squamous_only=options.squamous_only,
            kinds=options.kinds,
            marks=read_marks(options.strokes, source, grid) if options.strokes else None,
        )
    is_labelled_png = options.kinds and name.endswith(".png")
    files = list(mask_files(stem, outline.mask, grid, "labels" if is_labelled_png else options.mask_format))
    image = identified.result()
    written = folder.write(
        files, Holds.PREDICTION, Subject(image.name, image.content_hash, stem, _path_digest(path, scene))
    )
    return Segmented(image.name, written, scale, outline.device, folder.entry_of(files[-1].name), notice)
