"""`python -m tests.store.record_release` saves a workspace at this release's schema, and what it holds.

Run it when a release has a new schema. The records of earlier releases never change.
"""

import hashlib
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import select

from epith_core.masks.mask import LABEL, label_areas
from epith_core.store.migrations import SCHEMA_REVISION
from epith_core.store.tables import LoggedScore, StoredPrediction
from epith_core.workspace import jobs
from epith_core.workspace.backup import back_up
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import list_images
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import predicted_mask, probability_map
from epith_core.workspace.predictions.outlining import predict_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import version_mask, versions
from epith_core.workspace.training.splits import case_splits
from tests.store.contents import fill

RELEASED = Path(__file__).parent / "released"


def describe(workspace):
    """As a user would find it, and so whatever the schema. Drafts are stepped through their history."""
    with workspace.database.read() as session:
        predictions, scores = (
            session.scalars(select(StoredPrediction)).all(),
            session.scalars(select(LoggedScore)).all(),
        )
    description = {
        "images": [_describe_image(workspace, listed.image) for listed in list_images(workspace)],
        "predictions": [
            {
                **_fields(row, "image_id model_name model_hash"),
                "mask": _digest(predicted_mask(workspace, row).read()),
                "probability": _digest(probability_map(workspace, row).raster.read()),
            }
            for row in predictions
        ],
        "scores": [_fields(row, "version_id tp fp fn tn") for row in scores],
        "splits": case_splits(workspace),
        "jobs": [_fields(job, "kind state parameters") for job in jobs.open_jobs(workspace)],
        "reviewer": workspace.setting("reviewer"),
    }
    return json.loads(json.dumps(description, default=str))


def _describe_image(workspace, image):
    desk = Desk(workspace, image.id, "reviewer-b")
    draft = [_outline_digest(desk.working_mask())]
    for move in (desk.redo, desk.undo, desk.undo):
        move()
        draft.append(_outline_digest(desk.working_mask()))
    return {
        **_fields(image, "id name case grade microns_per_pixel imported_at"),
        "pixels": _digest(open_source(workspace, image).read(image.size.box, 1)),
        "versions": [
            {
                **_fields(row, "number author origin created_at"),
                "mask": _outline_digest(version_mask(workspace, row.id)),
            }
            for row in versions(workspace, image.id)
        ],
        "grades": [_fields(row, "grade note reviewer piece_x piece_y") for row in grade_history(workspace, image.id)],
        "draft": draft,
        "labels": {str(label): area for label, area in label_areas(desk.working_mask()).items() if label},
    }


def _fields(row, names):
    return {name: getattr(row, name) for name in names.split()}


def _outline_digest(mask):
    return _digest(mask.read() & ~np.uint8(LABEL))


def _digest(pixels):
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:16]


def main():
    os.environ.pop("EPITH_DATABASE_URL", None)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workspace = Workspace.open(Path(folder, "home"))
        predict_image(workspace, current_model(workspace), fill(workspace)[0].id)
        back_up(workspace, RELEASED / f"{SCHEMA_REVISION}.zip")
        text = json.dumps(describe(workspace), indent=1, ensure_ascii=False)
        (RELEASED / f"{SCHEMA_REVISION}.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
