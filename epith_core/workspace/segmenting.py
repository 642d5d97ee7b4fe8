"""From an image file to a mask file, with nothing stored."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from epith_core.images.reader import open_image
from epith_core.inference.teaching.marks import read_marks
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.files.writing import MaskFormat, mask_files
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale
from epith_core.workspace.images.file_scale import SpotChecks, with_estimate
from epith_core.workspace.images.grids import scale_and_grid


@dataclass(frozen=True)
class SegmentOptions:
    model: Path
    out: Path
    microns_per_pixel: float | None = None
    mask_format: MaskFormat | None = None
    strokes: Path | None = None
    """A picture of green and red strokes that correct the prediction."""


@dataclass(frozen=True)
class Segmented:
    image_name: str
    mask_file: Path
    scale: Scale
    device: str


def model_file(name_or_path: str | None) -> Path:
    """What `--model` means to a command that stores nothing: only a trained model's name opens the workspace."""
    chosen = name_or_path or DEFAULT_MODEL
    if chosen in SHIPPED_MODELS:
        return SHIPPED_MODELS[chosen]
    if Path(chosen).is_file():
        return Path(chosen)
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import find_model

    with closing(Workspace.open()) as workspace:
        return find_model(workspace, chosen).path


def segment_file(
    path: Path, stem: str, options: SegmentOptions, progress: Progress = unreported, checks: SpotChecks | None = None
) -> Segmented:
    """Write `<stem>_mask.png` or `<stem>.geojson`. A missing scale is estimated; `checks` tests a stated one."""
    from epith_core.inference.predict import cached_model, predict

    model = cached_model(options.model)
    with open_image(path) as source:
        scale, grid = scale_and_grid(source, Scale(options.microns_per_pixel))
        if not scale.is_stated:
            scale = with_estimate(scale, source)
        elif checks:
            scale = checks.checked(scale, source)
        microns, outline = scale.working_microns_per_pixel, model.card.outline
        marks = options.strokes and read_marks(options.strokes, source, grid)
        output = predict(source, model, microns, progress)
        mask = outline_mask(output.probability, grid.size, grid.downsample, microns, outline)
        if marks:
            from epith_core.inference.teaching.correction import Correction, Start
            from epith_core.inference.teaching.features import Scenery

            scenery = Scenery(source, model, microns, output.probability)
            mask = Correction(scenery, Start(mask, mask, grid.downsample, outline), marks).outline(progress)
    (file,) = mask_files(stem, mask, grid, options.mask_format)
    return Segmented(path.name, file.save_in(options.out), scale, output.device)
