"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "case_splits",
        sa.Column("case_key", sa.String(), nullable=False),
        sa.Column("split", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("case_key", name=op.f("pk_case_splits")),
    )
    op.create_table(
        "images",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("case_name", sa.String(), nullable=True),
        sa.Column("batch", sa.String(), nullable=False),
        sa.Column("location", sa.String(), nullable=False),
        sa.Column("in_place", sa.Boolean(), nullable=False),
        sa.Column("file_bytes", sa.BigInteger(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("origin_x", sa.Integer(), nullable=False),
        sa.Column("origin_y", sa.Integer(), nullable=False),
        sa.Column("microns_per_pixel", sa.Double(), nullable=True),
        sa.Column("magnification", sa.Double(), nullable=True),
        sa.Column("working_microns_per_pixel", sa.Double(), nullable=False),
        sa.Column("mask_downsample", sa.Integer(), nullable=False),
        sa.Column("imported_at", sa.DateTime(), nullable=False),
        sa.Column("truth_version_id", sa.Integer(), nullable=True),
        sa.Column("grade", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_images")),
        sa.UniqueConstraint("content_hash", name=op.f("uq_images_content_hash")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_images_case_name"), "images", ["case_name"], unique=False)
    op.create_index(op.f("ix_images_name"), "images", ["name"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("parameters", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.Column("fruitless_starts", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("heartbeat_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_state_kind"), "jobs", ["state", "kind"], unique=False)
    op.create_table(
        "models",
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("compared_with", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("content_hash", name=op.f("pk_models")),
        sa.UniqueConstraint("name", name=op.f("uq_models_name")),
    )
    op.create_table(
        "settings",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_settings")),
    )
    op.create_table(
        "gestures",
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_gestures_image_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id", "id", name=op.f("pk_gestures")),
    )
    op.create_table(
        "grades",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("piece_x", sa.Integer(), nullable=True),
        sa.Column("piece_y", sa.Integer(), nullable=True),
        sa.Column("grade", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("suggestion_shown", sa.String(), nullable=True),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_grades_image_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_grades")),
    )
    op.create_index(op.f("ix_grades_image_id"), "grades", ["image_id"], unique=False)
    op.create_table(
        "measurement_choices",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_measurement_choices_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_measurement_choices")),
    )
    op.create_index(op.f("ix_measurement_choices_image_id"), "measurement_choices", ["image_id"], unique=False)
    op.create_table(
        "rasters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("fill", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_rasters_image_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rasters")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_rasters_image_id"), "rasters", ["image_id"], unique=False)
    op.create_table(
        "teaching_strokes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("stroke", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_teaching_strokes_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_teaching_strokes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_teaching_strokes_image_id"), "teaching_strokes", ["image_id"], unique=False)
    op.create_table(
        "chunks",
        sa.Column("raster_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["raster_id"], ["rasters.id"], name=op.f("fk_chunks_raster_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("raster_id", "x", "y", name=op.f("pk_chunks")),
    )
    op.create_table(
        "drafts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.String(), nullable=False),
        sa.Column("raster_id", sa.Integer(), nullable=False),
        sa.Column("base_version_id", sa.Integer(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("edit_count", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("origin_model_hash", sa.String(), nullable=True),
        sa.Column("origin_model_name", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_drafts_image_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["raster_id"], ["rasters.id"], name=op.f("fk_drafts_raster_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_drafts")),
        sa.UniqueConstraint("image_id", "reviewer", name=op.f("uq_drafts_image_id_reviewer")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_drafts_image_id"), "drafts", ["image_id"], unique=False)
    op.create_index(op.f("ix_drafts_raster_id"), "drafts", ["raster_id"], unique=False)
    op.create_table(
        "predictions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("model_hash", sa.String(), nullable=False),
        sa.Column("microns_per_pixel", sa.Double(), nullable=False),
        sa.Column("pipeline_version", sa.Integer(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("model_name", sa.String(), nullable=False),
        sa.Column("probability_raster_id", sa.Integer(), nullable=False),
        sa.Column("probability_downsample", sa.Double(), nullable=False),
        sa.Column("mask_raster_id", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("epithelium_pixels", sa.BigInteger(), nullable=False),
        sa.Column("uncertainty", sa.Double(), nullable=False),
        sa.Column("device", sa.String(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_predictions_image_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["mask_raster_id"], ["rasters.id"], name=op.f("fk_predictions_mask_raster_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["probability_raster_id"],
            ["rasters.id"],
            name=op.f("fk_predictions_probability_raster_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_predictions")),
        sa.UniqueConstraint(
            "image_id",
            "model_hash",
            "microns_per_pixel",
            "pipeline_version",
            name=op.f("uq_predictions_image_id_model_hash_microns_per_pixel_pipeline_version"),
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_predictions_image_id"), "predictions", ["image_id"], unique=False)
    op.create_index(op.f("ix_predictions_mask_raster_id"), "predictions", ["mask_raster_id"], unique=False)
    op.create_index(
        op.f("ix_predictions_probability_raster_id"), "predictions", ["probability_raster_id"], unique=False
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("raster_id", sa.Integer(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("known_pixels", sa.BigInteger(), nullable=False),
        sa.Column("epithelium_pixels", sa.BigInteger(), nullable=False),
        sa.Column("changed_pixels", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("origin_model_hash", sa.String(), nullable=True),
        sa.Column("origin_model_name", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_versions_image_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["raster_id"], ["rasters.id"], name=op.f("fk_versions_raster_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_versions")),
        sa.UniqueConstraint("image_id", "number", name=op.f("uq_versions_image_id_number")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_versions_image_id"), "versions", ["image_id"], unique=False)
    op.create_index(op.f("ix_versions_raster_id"), "versions", ["raster_id"], unique=False)
    op.create_table(
        "edits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("draft_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("tool", sa.String(), nullable=False),
        sa.Column("restarts", sa.Boolean(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("origin_model_hash", sa.String(), nullable=True),
        sa.Column("origin_model_name", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"], name=op.f("fk_edits_draft_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_edits")),
        sa.UniqueConstraint("draft_id", "position", name=op.f("uq_edits_draft_id_position")),
    )
    op.create_index(op.f("ix_edits_draft_id"), "edits", ["draft_id"], unique=False)
    op.create_table(
        "scores",
        sa.Column("prediction_id", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("tp", sa.BigInteger(), nullable=False),
        sa.Column("fp", sa.BigInteger(), nullable=False),
        sa.Column("fn", sa.BigInteger(), nullable=False),
        sa.Column("tn", sa.BigInteger(), nullable=False),
        sa.Column("mean_distance_px", sa.Double(), nullable=True),
        sa.Column("hausdorff95_px", sa.Double(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name=op.f("fk_scores_prediction_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"], name=op.f("fk_scores_version_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("prediction_id", "version_id", name=op.f("pk_scores")),
    )
    op.create_index(op.f("ix_scores_version_id"), "scores", ["version_id"], unique=False)
    op.create_table(
        "edit_chunks",
        sa.Column("edit_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["edit_id"], ["edits.id"], name=op.f("fk_edit_chunks_edit_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("edit_id", "x", "y", name=op.f("pk_edit_chunks")),
    )
