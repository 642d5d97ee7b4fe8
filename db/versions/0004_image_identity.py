"""What tells images of one name apart, how each lies in its file, and the user's own columns."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("images", sa.Column("scene", sa.Integer(), nullable=True))
    op.add_column("images", sa.Column("orientation", sa.Integer(), nullable=True))
    op.add_column("images", sa.Column("source_folder", sa.String(), nullable=True))
    op.add_column("images", sa.Column("export_stem", sa.String(), nullable=True))
    op.add_column("images", sa.Column("own_columns", sa.JSON(none_as_null=True), nullable=True))
