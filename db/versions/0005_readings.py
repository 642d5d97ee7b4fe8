"""Each person's reading of an image, consensus, and disputes. Every truth and shared grade stays as it is."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

BY_SEVERITY = (None, "Ungradable", "Normal", "CIN1", "CIN2", "HSIL", "CIN3", "AIS", "Carcinoma")


def upgrade() -> None:
    _add_columns()
    readings = _add_tables()
    connection = op.get_bind()
    rows: dict[tuple[int, str], dict[str, Any]] = defaultdict(lambda: {"version_id": None, "grade": None, "note": ""})
    standing = "SELECT image_id, author, id FROM versions WHERE NOT withdrawn ORDER BY id"
    for image_id, author, version_id in connection.execute(sa.text(standing)):
        rows[image_id, author]["version_id"] = version_id
    for (image_id, reviewer, piece), (grade, note) in _part_grades_by_author(connection).items():
        row = rows[image_id, reviewer]
        row["grade"] = max(row["grade"], grade, key=BY_SEVERITY.index)
        row["note"] = note if piece is None else row["note"]
    held = [(image_id, reviewer, row) for (image_id, reviewer), row in rows.items() if any(row.values())]
    op.bulk_insert(
        readings, [{"image_id": image, "reviewer": name, "blind": False, **row} for image, name, row in held]
    )


def _part_grades_by_author(connection: sa.Connection) -> dict[tuple[int, str, int | None], tuple[str | None, str]]:
    """A line used to repeat the grade or note before it, whoever's that was. Now it holds only its author's own."""
    shared: dict[tuple[int, Any], tuple[str | None, str]] = {}
    own: dict[tuple[int, str, Any], tuple[str | None, str]] = {}
    changes = []
    for line in connection.execute(sa.text("SELECT * FROM grades ORDER BY id")).all():
        piece = None if line.piece_x is None else (line.piece_x, line.piece_y)
        last_grade, last_note = shared.get((line.image_id, piece), (None, ""))
        grade, note = own.get((line.image_id, line.reviewer, piece), (None, ""))
        gives_grade = bool(line.imported) or line.grade != last_grade
        grade, note = line.grade if gives_grade else grade, line.note if line.note != last_note else note
        shared[line.image_id, piece], own[line.image_id, line.reviewer, piece] = (line.grade, line.note), (grade, note)
        changes.append({"id": line.id, "grade": grade, "note": note, "gives": gives_grade})
    notes = [{"id": image_id, "note": note} for (image_id, piece), (_, note) in shared.items() if piece is None]
    for statement, values in (
        ("UPDATE grades SET grade = :grade, note = :note, gives_grade = :gives WHERE id = :id", changes),
        ("UPDATE images SET note = :note WHERE id = :id", notes),
    ):
        if values:
            connection.execute(sa.text(statement), values)
    return own


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _add_columns() -> None:
    for table in ("versions", "drafts", "grades"):
        op.add_column(table, sa.Column("scope", sa.String(), nullable=False, server_default="together"))
        op.add_column(table, _flag("blind"))
    op.add_column("versions", sa.Column("sources", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("grades", _flag("gives_grade"))
    op.add_column("images", _flag("disputed"))
    op.add_column("images", sa.Column("note", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("blinding", sa.String(), nullable=True))
    with op.batch_alter_table("drafts", table_kwargs={"sqlite_autoincrement": True}) as drafts:
        drafts.drop_constraint("uq_drafts_image_id_reviewer", type_="unique")
        drafts.create_unique_constraint("uq_drafts_image_id_reviewer_scope", ["image_id", "reviewer", "scope"])


def _add_tables() -> sa.Table:
    op.create_table(
        "people",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("hides_prediction", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_people")),
    )
    op.create_table(
        "overlaps",
        sa.Column("first_raster_id", sa.Integer(), nullable=False),
        sa.Column("second_raster_id", sa.Integer(), nullable=False),
        *(
            sa.Column(name, sa.BigInteger(), nullable=False)
            for name in ("shared", "first_only", "second_only", "known")
        ),
        *(
            sa.ForeignKeyConstraint([column], ["rasters.id"], name=op.f(f"fk_overlaps_{column}"), ondelete="CASCADE")
            for column in ("first_raster_id", "second_raster_id")
        ),
        sa.PrimaryKeyConstraint("first_raster_id", "second_raster_id", name=op.f("pk_overlaps")),
    )
    op.create_index(op.f("ix_overlaps_second_raster_id"), "overlaps", ["second_raster_id"])
    return op.create_table(
        "readings",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=True),
        sa.Column("grade", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_readings_image_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id", "reviewer", name=op.f("pk_readings")),
    )
