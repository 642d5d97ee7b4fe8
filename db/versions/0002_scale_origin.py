"""The estimate of an image's scale, and where the scale of each image and prediction came from.

Also frees the name `accurate` for the shipped model.
"""

from itertools import count

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("images", sa.Column("estimated_microns_per_pixel", sa.Double(), nullable=True))
    op.add_column("images", sa.Column("scale_checked", sa.Boolean(), nullable=False, server_default=sa.false()))
    for table in ("images", "predictions"):
        op.add_column(table, sa.Column("scale_origin", sa.String(), nullable=False, server_default="unrecorded"))
    # The first schema could not take a scale away, so an image without one has never had one.
    op.execute("UPDATE images SET scale_origin = 'assumed' WHERE microns_per_pixel IS NULL AND magnification IS NULL")
    op.execute(
        "UPDATE predictions SET scale_origin = 'assumed' "
        "WHERE image_id IN (SELECT id FROM images WHERE scale_origin = 'assumed')"
    )
    _rename_own_model("accurate")


def _rename_own_model(name: str) -> None:
    """Whatever bears the name so far is the user's own model, or the training of one."""
    connection = op.get_bind()
    taken = set(connection.scalars(sa.text("SELECT name FROM models")))
    free = next(each for number in count(2) if (each := f"{name}-{number}") not in taken)
    named = [("models", "name"), ("predictions", "model_name")]
    named += [(table, "origin_model_name") for table in ("drafts", "edits", "versions")]
    statements = [f"UPDATE {table} SET {column} = :free WHERE {column} = :name" for table, column in named]
    statements.append("UPDATE settings SET value = :free WHERE key = 'current_model' AND value = :name")
    for statement in statements:
        connection.execute(sa.text(statement), {"name": name, "free": free})
    jobs = sa.table("jobs", sa.column("id"), sa.column("parameters", sa.JSON))
    for job_id, parameters in connection.execute(sa.select(jobs)).all():
        request = parameters.get("request", {})
        places = [(parameters, "model"), (request, "name"), (request, "baseline")]
        if renamed := [(holder, key) for holder, key in places if holder.get(key) == name]:
            for holder, key in renamed:
                holder[key] = free
            connection.execute(jobs.update().where(jobs.c.id == job_id).values(parameters=parameters))
