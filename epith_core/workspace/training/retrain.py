"""Train a model on the workspace, keep it, and predict the held-out cases with it and with its baseline."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import select

from epith_core.errors import InputError
from epith_core.inference.predict import cached_model
from epith_core.networks.card import ModelCard, Score
from epith_core.networks.model_file import load_model, save_model
from epith_core.progress import Report
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Image, Version
from epith_core.training.curve import Budget
from epith_core.training.loop import OnCurve, Run, train_model
from epith_core.training.samples import Sample
from epith_core.training.scoring import card_scores, confusion_on
from epith_core.workspace.case_marks import case_marker
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import open_own_source
from epith_core.workspace.images.scales import estimate_missing
from epith_core.workspace.models import ModelEntry, case_marks_of, find_model, import_model
from epith_core.workspace.predictions.outlining import predict_images
from epith_core.workspace.report import trained_image_ids
from epith_core.workspace.training.request import TrainingData, TrainingRequest

TRAINING_SHARE = 0.95


def retrain(
    workspace: Workspace,
    request: TrainingRequest,
    data: TrainingData,
    report: Report,
    on_curve: OnCurve | None = None,
    last_chance: Callable[[], None] = lambda: None,
) -> ModelEntry:
    """The same request on the same data goes on from its last checkpoint. The current model stays current.

    `last_chance` may raise `Cancelled` just before the model is added.
    """
    if not data.train:
        raise InputError("There is nothing to train on yet. Approve some outlines, or import images with masks.")
    parent, baseline = request.parent(workspace), find_model(workspace, request.baseline)
    checkpoint = workspace.folder("cache") / f"{hashlib.sha256(request.name.encode()).hexdigest()}.checkpoint"
    images = [image for image, _ in _approved(workspace, data.train + data.held_out)]
    estimate_missing(workspace, images, lambda _share, _name: report(0, "estimating magnifications"))
    samples = _samples(workspace, data.train)
    run = Run(
        list(samples.values()),
        request.full_recipe(workspace, len(samples)),
        Budget(seconds=request.minutes * 60),
        list(_samples(workspace, data.validation or data.test).values()),
        request.seed,
        checkpoint,
    )
    network, card = train_model(
        request.name,
        run,
        cached_model(parent.path) if parent else None,
        lambda share: report(share * TRAINING_SHARE, "learning"),
        on_curve,
    )
    marks = set(map(case_marker(workspace), {sample.case for sample in samples.values() if sample.case}))
    inherited = case_marks_of(workspace, parent) if parent and not parent.is_shipped else set()
    card = replace(card, case_marks=tuple(sorted(marks | inherited)), parent=parent.name if parent else None)
    seen = trained_image_ids(workspace, parent) if parent else set()
    unseen = [sample for image_id, sample in _samples(workspace, data.held_out).items() if image_id not in seen]
    with workspace.staging() as folder:
        path = folder / "model.safetensors"
        save_model(network, card, path)
        scores = _scores(path, unseen, report)
        save_model(network, replace(card, description=_describe(card, data, parent), scores=scores), path)
        last_chance()
        entry = import_model(workspace, path, compared_with=baseline.content_hash)
    checkpoint.unlink(missing_ok=True)
    return entry


def predict_held_out(
    workspace: Workspace, models: Sequence[ModelEntry], data: TrainingData, report: Report
) -> list[str]:
    """Returns a line for each image that failed."""
    images = [image for image, _ in _approved(workspace, data.held_out)]
    return [
        failure
        for model in models
        for failure in predict_images(workspace, model, images, lambda _share, _name: report(1.0, "comparing"))
    ]


def _approved(workspace: Workspace, version_ids: Sequence[int]) -> list[tuple[Image, Version]]:
    wanted = set(version_ids)
    with workspace.database.read() as session:
        pairs = session.execute(
            select(Image, Version).join(Version, Version.image_id == Image.id).order_by(Image.id)
        ).all()
    return [(image, version) for image, version in pairs if version.id in wanted]


def _samples(workspace: Workspace, version_ids: Sequence[int]) -> dict[int, Sample]:
    """The training sample of each version, by image id."""
    samples = {}
    for image, version in _approved(workspace, version_ids):
        with workspace.database.read() as session:
            mask = load_raster(session, version.raster_id)
        samples[image.id] = Sample(
            partial(open_own_source, workspace, image),
            mask,
            image.mask_downsample,
            image.working_microns_per_pixel,
            case=image.case,
            content_hash=image.content_hash,
            truth_version=version.id,
            grade=image.grade,
        )
    return samples


def _scores(path: Path, samples: Sequence[Sample], report: Report) -> tuple[Score, ...]:
    model, confusions = load_model(path), []
    for sample in samples:
        report(TRAINING_SHARE, "scoring")
        confusions.append(confusion_on(sample, model))
    return card_scores("held-out cases", confusions)


def _describe(card: ModelCard, data: TrainingData, parent: ModelEntry | None) -> str:
    own = f"Trained on the approved truth of {len(card.truth_versions)} images from {data.training_cases} cases."
    return f"{own} It began as {parent.name}: {parent.card.description}" if parent else own
