"""The figures of each measured outline, for the results."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "outline_figures",
        sa.Column("raster_id", sa.Integer(), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("microns_per_pixel", sa.Double(), nullable=False),
        sa.Column("rulings", sa.BigInteger(), nullable=False),
        sa.Column("figures", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["raster_id"], ["rasters.id"], name="fk_outline_figures_raster_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("raster_id", name="pk_outline_figures"),
    )
