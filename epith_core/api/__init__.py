"""What `import epith_core` offers. Each function imports what it needs when it is called."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

    from epith_core.api.inputs import ImageLike
    from epith_core.api.result import MaskLike, Result
    from epith_core.api.tables import WorkspaceTables


def segment(
    image: ImageLike,
    microns_per_pixel: float | None = None,
    *,
    model: str | PathLike[str] | None = None,
    only: Literal["squamous"] | None = None,
) -> Result:
    """Outline the epithelium in a picture or slide.

    `image` is a file's path, a PIL image, or an array of rows × columns × RGB. Without `microns_per_pixel`, the scale
    is the file's own, or else is estimated from the tissue. `model` is a shipped model's name or a model file; only
    the name of a model that you trained opens the workspace. `only="squamous"` leaves glands out.
    """
    from epith_core.api.result import segmented

    return segmented(image, microns_per_pixel, model, only)


def score(
    predicted: MaskLike, truth: MaskLike, *, ignore: MaskLike | None = None, microns_per_pixel: float | None = None
) -> dict[str, float | None]:
    """Dice, Jaccard and the other metrics, the pixel counts behind them, and the distances between the outlines.

    A mask is a `Result`, a mask or outline file's path, a PIL image, or an array that is 0 outside the epithelium.
    Nothing counts where `ignore` is set. An undefined value is None, as are distances in µm without a calibration.
    """
    from epith_core.api.scoring import scores

    return scores(predicted, truth, ignore, microns_per_pixel)


def measure(
    image: ImageLike | Result, mask: MaskLike | None = None, microns_per_pixel: float | None = None
) -> pd.DataFrame:
    """A row for each segment of epithelium, with its thickness and nuclear measures, as `epith measure` gives.

    Without a `mask`, a `Result`'s own outline is measured, and any other image is segmented first.
    """
    from epith_core.api.measuring import measurements

    return measurements(image, mask, microns_per_pixel)


def open_workspace(folder: str | PathLike[str] | None = None) -> WorkspaceTables:
    """The tables of a workspace that exists, by default the one that the app uses."""
    from epith_core.api.tables import WorkspaceTables

    return WorkspaceTables(folder)
