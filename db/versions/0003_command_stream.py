"""Commands in place of gestures, approvals that can be taken back, and drafts begun ahead of their prediction."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # It held only the ids of strokes that were already in their drafts.
    op.drop_table("gestures")
    op.create_table(
        "commands",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("revision", sa.String(), nullable=True),
        sa.Column("version_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_commands_image_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id", "id", name=op.f("pk_commands")),
    )
    op.add_column("versions", sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("drafts", sa.Column("awaits_prediction", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("drafts", sa.Column("approved_version_id", sa.Integer(), nullable=True))
    op.add_column("edits", sa.Column("sheet", sa.String(), nullable=True))
