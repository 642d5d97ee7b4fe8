"""The metrics table and its summaries: each prediction, at its model's saved settings, against the latest truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import String, and_, cast, select

from epith_core.masks.metrics import METRIC_NAMES, score_arrays
from epith_core.networks.card import image_mark
from epith_core.scale import ScaleOrigin
from epith_core.store.images import ImageFilter, is_current_prediction, passes
from epith_core.store.own_columns import OWN_COLUMNS_TEXT, parsed
from epith_core.store.tables import Image, LoggedScore, Scope, StoredPrediction, Version
from epith_core.workspace.case_marks import case_marker
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.own_tables import with_own_columns
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.models import ModelEntry, current_model, list_models

INDEPENDENT, FROM_PREDICTION, TRAINED_ON = "Independent", "Truth began as its prediction", "Trained on the case"
COUNTS = ["tp", "fp", "fn", "tn"]


def metrics_table(workspace: Workspace, wanted: ImageFilter | None = None) -> pd.DataFrame:
    """A row for each image and model that predicted it, and one for an image with no prediction."""
    log_scores(workspace)
    rows = _fetch(workspace, wanted)
    models = list_models(workspace)
    scale, cell = rows.microns_per_pixel, rows.mask_downsample**2
    predicted = rows.model_hash.notna()
    scored = rows[COUNTS].sum(axis="columns") > 0
    # The model of an earlier release has the same name and other weights.
    retired = predicted & ~rows.model_hash.isin([model.content_hash for model in models])
    stands_in = predicted & (rows.predicted_scale != rows.working_microns_per_pixel)
    # Where there is a truth, both areas are over its known part.
    truth_pixels = (rows.tp + rows.fn).fillna(rows.truth_pixels)  # Without glands, if the prediction has none.
    predicted_pixels = (rows.tp + rows.fp).fillna(rows.predicted_pixels)
    columns = {
        "image": rows.name,
        "case": rows.case,
        "model": rows.model_name.mask(retired, rows.model_name + " (" + rows.model_hash.str[:8] + ")"),
        "cin_grade": rows.grade,
        **score_arrays(*(rows[count] for count in COUNTS)),
        "missed": _flag((rows.fn > 0) & (rows.tp + rows.fp == 0), scored),
        "mean_distance_um": rows.mean_distance_px * scale,
        "hausdorff95_um": rows.hausdorff95_px * scale,
        "mean_distance_px": rows.mean_distance_px,
        "hausdorff95_px": rows.hausdorff95_px,
        "predicted_area_um2": predicted_pixels * cell * scale**2,
        "truth_area_um2": truth_pixels * cell * scale**2,
        "predicted_area_px": (predicted_pixels * cell).astype("Int64"),
        "truth_area_px": (truth_pixels * cell).astype("Int64"),
        "scored_area_px": (rows.known_pixels * cell).astype("Int64"),
        "whole_predicted_area_um2": rows.predicted_pixels * cell * scale**2,
        "whole_predicted_area_px": (rows.predicted_pixels * cell).astype("Int64"),
        "microns_per_pixel": scale,
        "working_microns_per_pixel": rows.predicted_scale.fillna(rows.working_microns_per_pixel),
        "scale_origin": rows.scale_origin.mask(stands_in, ScaleOrigin.ASSUMED.value),
        "trained_on_case": _flag(_trained_on(workspace, rows, models), predicted & ~retired),
        # By name, as a shipped model grows out of its earlier releases and shares their mistakes.
        "truth_from_prediction": _flag(rows.origin_model_name == rows.model_name, scored),
        "truth_version": rows.number.astype("Int64"),
        "truth_origin": rows.origin,
        "truth_author": rows.author,
        "truth_is_consensus": _flag(rows.scope == Scope.CONSENSUS, rows.scope.notna()),
        "disputed": rows.disputed == 1,
        "note": rows.note,
        "settings": rows.settings,
        "squamous_only": _flag(rows.squamous_only == 1, predicted),
        "device": rows.device,
        "model_sha256": rows.model_hash,
        "image_id": rows.id,
    }
    return with_own_columns(pd.DataFrame(columns), list(map(parsed, rows.own_columns.to_numpy(object, na_value=None))))


def evidence(table: pd.DataFrame) -> pd.Series:
    """For each row that has a score, whether something flatters it."""
    flattered = [table[flag].fillna(False).to_numpy(bool) for flag in ("trained_on_case", "truth_from_prediction")]
    return pd.Series(np.select(flattered, [TRAINED_ON, FROM_PREDICTION], INDEPENDENT), table.index).where(
        table.missed.notna()
    )


def summarise(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The median, mean and standard deviation of each metric in each group, over the images where it is defined."""
    groups = table[table.missed.notna()].groupby(list(by))
    statistics = (
        groups[list(METRIC_NAMES)].agg(["median", "mean", "std"]).stack(level=1).rename_axis([*by, "statistic"])
    )
    counts = groups.agg(images=("image", "size"), with_dice=("dice", "count"), missed=("missed", "sum"))
    return statistics.join(counts).reset_index()[[*by, *counts.columns, "statistic", *METRIC_NAMES]]


def trained_image_ids(workspace: Workspace, model: ModelEntry) -> set[int]:
    """The images that the model learned from, and the other images of their cases, even where cases are hidden."""
    with workspace.unblinded.database.read() as session:
        images = session.connection().execute(select(Image.id, Image.content_hash, Image.case)).all()
    files, marks = set(model.card.image_marks), set(model.card.case_marks)
    learned = {image_id for image_id, content_hash, _ in images if image_mark(content_hash) in files}
    cases = {*model.named_cases, *(case for image_id, _, case in images if case and image_id in learned)}
    if marks:
        mark = case_marker(workspace)
        cases |= {case for _, _, case in images if case and mark(case) in marks}
    return learned | {image_id for image_id, _, case in images if case in cases}


def _trained_on(workspace: Workspace, rows: pd.DataFrame, models: Sequence[ModelEntry]) -> pd.Series:
    trained = pd.Series(False, rows.index)
    for model in models:
        if (its_rows := rows.model_hash == model.content_hash).any():
            trained |= its_rows & rows.id.isin(trained_image_ids(workspace, model))
    return trained


def _flag(values: pd.Series, defined: pd.Series) -> pd.Series:
    return values.astype("boolean").where(defined)


def _fetch(workspace: Workspace, wanted: ImageFilter | None) -> pd.DataFrame:
    texts = [
        *(Image.name, Image.case.label("case"), Image.grade, Image.scale_origin, Image.note),
        *(StoredPrediction.model_name, StoredPrediction.model_hash, StoredPrediction.device),
        cast(StoredPrediction.settings, String).label("settings"),
        *(Version.origin, Version.origin_model_name, Version.author, Version.scope),
    ]
    numbers = [
        *(Image.microns_per_pixel, Image.mask_downsample, Image.disputed, Version.number, Version.known_pixels),
        *(Image.working_microns_per_pixel, StoredPrediction.microns_per_pixel.label("predicted_scale")),
        StoredPrediction.epithelium_pixels.label("predicted_pixels"),
        StoredPrediction.squamous_only,
        Version.epithelium_pixels.label("truth_pixels"),
        *(
            LoggedScore.tp,
            LoggedScore.fp,
            LoggedScore.fn,
            LoggedScore.tn,
            LoggedScore.mean_distance_px,
            LoggedScore.hausdorff95_px,
        ),
    ]
    query = (
        select(Image.id, OWN_COLUMNS_TEXT, *texts, *numbers)
        .outerjoin(StoredPrediction, is_current_prediction())
        .outerjoin(Version, Version.id == Image.truth_version_id)
        .outerjoin(
            LoggedScore, and_(LoggedScore.prediction_id == StoredPrediction.id, LoggedScore.version_id == Version.id)
        )
        .order_by(Image.id, StoredPrediction.id)
    )
    if wanted is not None:
        query = query.where(passes(wanted, current_model(workspace).content_hash))
    with workspace.database.read() as session:
        result = session.connection().execute(query)
        names, rows = list(result.keys()), result.all()
    kinds = ["int64", "object", *["str"] * len(texts), *["float64"] * len(numbers)]
    return pd.DataFrame(rows, columns=names).astype(dict(zip(names, kinds, strict=True)))
