"""The estimate of an image's scale, and where the scale of each image and prediction came from."""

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
