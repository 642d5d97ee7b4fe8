"""A paragraph of methods, made of what the results really rest on."""

from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import pandas as pd

from epith_core.masks.settings import OutlineSettings
from epith_core.scale import ScaleOrigin
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Scope, StoredPrediction, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import saved_settings
from epith_core.workspace.results.measuring import with_figures
from epith_core.workspace.results.tables import PREDICTION, TRUTH

_SCALE_SOURCES = {
    ScaleOrigin.TYPED: "entered by the user",
    ScaleOrigin.METADATA: "read from the file",
    ScaleOrigin.ESTIMATED: "estimated from the tissue",
    ScaleOrigin.ASSUMED: "assumed",
    ScaleOrigin.UNRECORDED: "of unrecorded origin",
}
_BEGINNINGS = {"imported": "imported", "blank": "drawn from nothing", "prediction": "begun from the prediction of {}"}


def methods(workspace: Workspace, wanted: ImageFilter | None, images: pd.DataFrame) -> str:
    """`images` is the table of those whole cases that pass the filter."""
    columns = [Version.origin, Version.origin_model_name, Version.scope, StoredPrediction]
    query = with_figures(workspace, columns, wanted, whole_cases=True)
    with workspace.database.read() as session:
        rows: list[Any] = list(session.execute(query))
    beginnings = Counter(_BEGINNINGS.get(origin, origin).format(model) for origin, model, *_ in rows if origin)
    predictions = [prediction for *_, prediction in rows if prediction]
    truths, predicted = ((images.outline == kind).sum() for kind in (TRUTH, PREDICTION))
    sentences = [f"Epithelium was measured with Epith {version('epith')} in {_images(images.region.count())}."]
    if truths:
        how = _joined(f"{count:,} {words}" for words, count in beginnings.most_common())
        sentences.append(f"In {_images(truths)} the outline was an approved truth ({how}).")
    if settled := sum(row.scope == Scope.CONSENSUS for row in rows):
        sentences.append(f"In {settled:,} of these it was a consensus of the readers' outlines.")
    if predicted:
        sentences.append(f"In {_images(predicted)} it was a model's prediction that nobody had approved.")
    if predictions:
        sentences.append(_model(workspace, predictions))
    if partial := images.region.isin(["reviewed regions", "outlined areas only"]).sum():
        sentences.append(f"In {_images(partial)}, only the reviewed parts were counted.")
    if ignoring := (images.region == "all but ignored areas").sum():
        ties = ", or on which the readers' vote was tied," * bool(settled)
        sentences.append(f"In {_images(ignoring)}, areas that were marked to be ignored{ties} were not counted.")
    sentences += [
        *_scales(images),
        "Thickness and nuclear measures were taken in segments cut at right angles to the medial axis of each strip, "
        "and averaged by the segments' lengths; glands, islands and tangential cuts count towards areas only. "
        "A case has the sum of its images' areas and the worst of their grades.",
    ]
    return " ".join(sentences)


def _model(workspace: Workspace, predictions: list[StoredPrediction]) -> str:
    model = current_model(workspace)
    settings = " or ".join(sorted({_settings(saved_settings(each)) for each in predictions}))
    devices = _joined(sorted({each.device for each in predictions}))
    return (
        f"Predictions were made by the model {model.name} (SHA-256 {model.content_hash[:12]}) at "
        f"{model.card.microns_per_pixel:g} µm per pixel, on {devices}, with {settings}."
        + " Only squamous epithelium was kept."
        * any(each.squamous_only for each in predictions)
    )


def _settings(settings: OutlineSettings) -> str:
    steps = {
        f"a threshold of {settings.threshold:g}": True,
        f"objects under {settings.min_object_um2:g} µm² removed": settings.min_object_um2,
        f"holes up to {settings.max_hole_um2:g} µm² filled": settings.max_hole_um2,
        "only the largest object kept": settings.largest_only,
        f"a dilation of {settings.dilate_um:g} µm": settings.dilate_um,
        "Bézier smoothing": settings.bezier,
    }
    return _joined(words for words, is_used in steps.items() if is_used)


def _scales(images: pd.DataFrame) -> list[str]:
    parts = []
    for origin, scales in images.groupby("scale_origin").working_microns_per_pixel:
        span = " to ".join(dict.fromkeys(f"{each:.3g}" for each in (scales.min(), scales.max())))
        parts.append(f"{_SCALE_SOURCES[origin]} for {_images(len(scales))} ({span} µm per pixel)")
    sentences = [f"The scale was {_joined(parts)}."] * bool(parts)
    if uncalibrated := images.microns_per_pixel.isna().sum():
        sentences.append(
            f"No lengths or areas in µm or mm are given for {_images(uncalibrated)} without a calibration."
        )
    return sentences


def _images(count: int) -> str:
    return f"{count:,} image{'' if count == 1 else 's'}"


def _joined(parts: Iterable[str]) -> str:
    *first, last = list(parts) or [""]
    return f"{', '.join(first)} and {last}" if first else last
