"""What reviewers decide about an image's pieces: exclusions and flips."""

from typing import Any

import numpy as np
from sqlalchemy import select, update

from epith_core.grading.measurements import Piece
from epith_core.grading.rulings import Ruling, RulingKind, piece_at, with_rulings
from epith_core.progress import Progress, unreported
from epith_core.store.images import get_image
from epith_core.store.tables import MeasurementChoice, Version
from epith_core.workspace.grading.measuring import Outlined, measured, of_version
from epith_core.workspace.home import Workspace


def ruled_pieces(workspace: Workspace, subject: Outlined, progress: Progress = unreported) -> list[Piece]:
    query = select(MeasurementChoice).filter_by(image_id=subject.image.id).order_by(MeasurementChoice.id)
    with workspace.database.read() as session:
        choices = session.scalars(query).all()
    rulings = [
        Ruling(
            RulingKind(each.kind),
            np.reshape((each.tissue or _find_tissue(workspace, subject, each))["corners"], (-1, 2)),
        )
        for each in choices
    ]
    return with_rulings(measured(workspace, subject, progress), rulings)


def save_ruling(workspace: Workspace, image_id: int, ruling: Ruling, reviewer: str) -> None:
    x, y = ruling.tissue[0].astype(int).tolist()
    with workspace.database.write() as session:
        image, tissue = get_image(session, image_id), _stored(ruling)
        session.add(MeasurementChoice(image_id=image.id, kind=ruling.kind, x=x, y=y, tissue=tissue, reviewer=reviewer))


def _find_tissue(workspace: Workspace, subject: Outlined, choice: MeasurementChoice) -> dict[str, Any]:
    """An early ruling has only a point. It gets, for good, the tissue that lay there in the outline of its time."""
    earlier = select(Version).where(Version.image_id == choice.image_id, Version.created_at <= choice.created_at)
    with workspace.database.read() as session:
        version = session.scalar(earlier.order_by(Version.id.desc()).limit(1))
    point = choice.x, choice.y
    piece = piece_at(measured(workspace, of_version(subject.image, version) if version else subject), point)
    tissue = _stored(Ruling.on(piece, RulingKind(choice.kind), point) if piece and piece.segments else None)
    with workspace.database.write() as session:
        session.execute(update(MeasurementChoice).filter_by(id=choice.id).values(tissue=tissue))
    return tissue


def _stored(ruling: Ruling | None) -> dict[str, Any]:
    return {"corners": ruling.tissue.round(1).tolist() if ruling else []}
