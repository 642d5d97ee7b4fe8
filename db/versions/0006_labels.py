"""Piece grades become labels in the mask, rulings get room for their tissue, and predictions for their kinds.

No outline changes. A piece's grade is labelled in the truth if its author gave it, and else in a new version of hers.
"""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from epith_core.geometry import Size
from epith_core.grading.grades import worst
from epith_core.masks.chunkwise import combine
from epith_core.masks.components import object_at
from epith_core.masks.labels import Label
from epith_core.masks.mask import ALL_FLAGS, EPITHELIUM, UNKNOWN, UNREVIEWED, apply_patch, label_areas
from epith_core.masks.raster import Raster
from epith_core.masks.tools.operations import labelling, patch_where
from epith_core.masks.tools.tidy import fill_hole_at
from epith_core.scale import is_slide

revision = "0006"
down_revision = "0005"

PREDICTION_KEY = ["image_id", "model_hash", "microns_per_pixel", "pipeline_version"]
Row = sa.Row[*tuple[Any, ...]]


def upgrade() -> None:
    op.add_column("versions", sa.Column("grade", sa.String(), nullable=True))
    op.add_column("measurement_choices", sa.Column("tissue", sa.JSON(none_as_null=True), nullable=True))
    op.execute('DELETE FROM "overlaps"')  # They are counted again when next wanted.
    op.add_column("overlaps", sa.Column("by_grade", sa.JSON(none_as_null=True), nullable=True))
    with op.batch_alter_table("predictions", table_kwargs={"sqlite_autoincrement": True}) as predictions:
        predictions.add_column(sa.Column("squamous_only", sa.Boolean(), nullable=False, server_default=sa.false()))
        predictions.add_column(sa.Column("kinds_raster_id", sa.Integer(), nullable=True))
        predictions.add_column(sa.Column("kinds_downsample", sa.Double(), nullable=True))
        predictions.drop_constraint(op.f(f"uq_predictions_{'_'.join(PREDICTION_KEY)}"), type_="unique")
        predictions.create_unique_constraint("uq_predictions_key", [*PREDICTION_KEY, "squamous_only"])
    by_image: dict[int, list[Row]] = defaultdict(list)
    for line in _rows("SELECT * FROM grades WHERE image_id IN (SELECT image_id FROM grades WHERE piece_x >= 0)"):
        by_image[line.image_id].append(line)
    for image_id, lines in by_image.items():
        _label_pieces(_rows("SELECT * FROM images WHERE id = :id", id=image_id)[0], lines)


def _label_pieces(image: Row, lines: list[Row]) -> None:
    latest = {(line.piece_x, line.piece_y): line for line in lines if line.gives_grade}
    whole = latest.pop((None, None), None)
    truth = next(iter(_rows("SELECT * FROM versions WHERE id = :id", id=image.truth_version_id)), None)
    predicted = _rows("SELECT * FROM predictions WHERE image_id = :id AND NOT superseded", id=image.id)
    current = [row.value for row in _run("SELECT value FROM settings WHERE key = 'current_model'")] or ["compact"]
    shown = max(reversed(predicted), key=lambda row: row.model_name in current, default=None)
    raster_id = truth.raster_id if truth else shown and shown.mask_raster_id
    standing = []
    if raster_id:
        mask, patches = _load(raster_id), defaultdict[str, list[Raster]](list)
        for line, patch in _patches(mask, [line for line in latest.values() if line.grade], image.mask_downsample):
            standing.append(line)
            patches[line.reviewer].append(patch)
        everyones = [patch for own in patches.values() for patch in own]
        for draft in _rows("SELECT * FROM drafts WHERE image_id = :id AND approved_version_id IS NULL", id=image.id):
            _label_draft(draft, everyones)
        # The truth's author first, so that her version gets no label of a colleague's.
        for reviewer in sorted(patches, key=lambda name: truth is None or name != truth.author):
            for patch in patches[reviewer]:
                apply_patch(mask, patch)
            if truth:
                truth = _store_truth(truth, mask, reviewer)
            elif shown:
                _begin_draft(image, shown, mask, reviewer)
    # The worst piece used to overrule the image's own grade, and to count before any approval. That grade stays.
    grade = worst([whole.grade if whole else None, *(line.grade for line in standing)])
    if grade and (whole.grade != grade if whole and whole.grade else truth is None):
        giver = next(line for line in standing if line.grade == grade)
        notes = [line.note for line in lines if line.piece_x is None and line.reviewer == giver.reviewer]
        _copy("grades", giver, piece_x=None, piece_y=None, note=notes[-1] if notes else "")
    _run("UPDATE images SET grade = :grade WHERE id = :id", grade=grade, id=image.id)
    _run(
        """UPDATE readings SET grade = COALESCE(
            (SELECT grade FROM grades WHERE image_id = :id AND reviewer = readings.reviewer AND piece_x IS NULL
             ORDER BY id DESC LIMIT 1),
            (SELECT grade FROM versions WHERE id = readings.version_id)
        ) WHERE image_id = :id""",
        id=image.id,
    )
    _run("DELETE FROM readings WHERE version_id IS NULL AND grade IS NULL AND note = ''")


def _patches(mask: Raster, lines: list[Row], downsample: int) -> list[tuple[Row, Raster]]:
    """For each piece that is still outlined, the worst grade given to it, and the patch that labels it so."""
    known = combine(lambda flags: flags & (EPITHELIUM | UNKNOWN) == EPITHELIUM, mask)
    found: list[tuple[Row, Raster]] = []
    for line in lines:
        pixel, filled = (line.piece_x // downsample, line.piece_y // downsample), known.copy()
        apply_patch(filled, fill_hole_at(known, *pixel))
        if (piece := combine(lambda part, drawn: part & drawn, object_at(filled, *pixel), known)).chunks:
            found.append((line, piece))
    kept = [
        (line, piece)
        for line, piece in found
        if line.grade == worst(other.grade for other, same in found if same == piece)
    ]
    return [(line, patch_where(piece, labelling(Label(line.grade)))) for line, piece in kept]


def _store_truth(truth: Row, mask: Raster, reviewer: str) -> Row:
    grade, version_id = worst(label_areas(mask)), truth.id
    if reviewer == truth.author:
        _save(truth.raster_id, mask)
        _run("UPDATE versions SET grade = :grade WHERE id = :id", grade=grade, id=truth.id)
    else:
        number = _run("SELECT MAX(number) FROM versions WHERE image_id = :id", id=truth.image_id).scalar_one() + 1
        raster_id = _new_raster(truth.image_id, mask)
        changes = {"number": number, "raster_id": raster_id, "author": reviewer, "changed_pixels": 0, "grade": grade}
        version_id = _copy("versions", truth, **changes)
        ids = {"new": version_id, "old": truth.id, "image": truth.image_id, "reviewer": reviewer}
        _run("UPDATE images SET truth_version_id = :new WHERE id = :image", **ids)
        _run("UPDATE drafts SET base_version_id = :new WHERE base_version_id = :old", **ids)
        _run("UPDATE readings SET version_id = :new WHERE image_id = :image AND reviewer = :reviewer", **ids)
    return _rows("SELECT * FROM versions WHERE id = :id", id=version_id)[0]


def _label_draft(draft: Row, patches: list[Raster]) -> None:
    """In each state of its history too, so that neither undoing nor approving it loses the labels."""
    mask = _load(draft.raster_id)
    for patch in patches:
        apply_patch(mask, patch)
    _save(draft.raster_id, mask)
    kept = "SELECT edit_id, x, y, data FROM edit_chunks JOIN edits ON edits.id = edit_id WHERE draft_id = :id"
    for edit_id, x, y, data in _run(f"{kept} AND data IS NOT NULL", id=draft.id).all():
        earlier = Raster(mask.size, mask.fill, {(x, y): bytes(data)})
        for patch in (patch for patch in patches if (x, y) in patch.chunks):
            apply_patch(earlier, Raster(mask.size, chunks={(x, y): patch.chunks[x, y]}))
        place = {"id": edit_id, "x": x, "y": y, "data": earlier.chunks.get((x, y))}
        _run("UPDATE edit_chunks SET data = :data WHERE edit_id = :id AND x = :x AND y = :y", **place)


def _begin_draft(image: Row, prediction: Row, labelled: Raster, reviewer: str) -> None:
    """A piece of a prediction was graded. Nobody has approved that outline, so the labels wait in a draft."""
    if _rows("SELECT * FROM drafts WHERE image_id = :id AND reviewer = :reviewer", id=image.id, reviewer=reviewer):
        return
    unreviewed = UNREVIEWED * is_slide(Size(image.width, image.height))
    mask = combine(lambda flags: flags & ALL_FLAGS | unreviewed, labelled)
    draft_id = _run(
        """INSERT INTO drafts (image_id, reviewer, raster_id, position, edit_count, revision, updated_at,
            origin, origin_model_hash, origin_model_name)
        VALUES (:image, :reviewer, :raster, 1, 1, 1, :time, 'prediction', :hash, :name) RETURNING id""",
        **{"image": image.id, "reviewer": reviewer, "raster": _new_raster(image.id, mask)},
        **{"time": prediction.created_at, "hash": prediction.model_hash, "name": prediction.model_name},
    ).scalar_one()
    edit = "INSERT INTO edits (draft_id, position, tool, restarts, origin) VALUES (:id, 0, 'start', :yes, 'blank')"
    edit_id = _run(f"{edit} RETURNING id", id=draft_id, yes=True).scalar_one()
    for x, y in mask.chunks:
        _run("INSERT INTO edit_chunks (edit_id, x, y) VALUES (:id, :x, :y)", id=edit_id, x=x, y=y)


def _run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def _rows(query: str, **values: object) -> list[Row]:
    return list(_run(f"{query} ORDER BY id", **values))


def _copy(table: str, row: Row, **changes: object) -> int:
    """Add a row like this one, and return its id."""
    names = [name for name in row._fields if name != "id"]
    sources = ", ".join(
        f":{name}" if changes.get(name) is not None else "NULL" if name in changes else name for name in names
    )
    statement = f"INSERT INTO {table} ({', '.join(names)}) SELECT {sources} FROM {table} WHERE id = :id RETURNING id"
    return int(_run(statement, id=row.id, **changes).scalar_one())


def _load(raster_id: int) -> Raster:
    stored = _rows("SELECT * FROM rasters WHERE id = :id", id=raster_id)[0]
    chunks = _run("SELECT x, y, data FROM chunks WHERE raster_id = :id", id=raster_id)
    return Raster(Size(stored.width, stored.height), stored.fill, {(row.x, row.y): bytes(row.data) for row in chunks})


def _save(raster_id: int, raster: Raster) -> None:
    _run("DELETE FROM chunks WHERE raster_id = :id", id=raster_id)
    for (x, y), data in raster.chunks.items():
        _run(
            "INSERT INTO chunks (raster_id, x, y, data) VALUES (:id, :x, :y, :data)", id=raster_id, x=x, y=y, data=data
        )


def _new_raster(image_id: int, raster: Raster) -> int:
    raster_id: int = _run(
        "INSERT INTO rasters (image_id, width, height, fill) VALUES (:image, :width, :height, :fill) RETURNING id",
        **{"image": image_id, "fill": raster.fill, **raster.size._asdict()},
    ).scalar_one()
    _save(raster_id, raster)
    return raster_id
