"""The schema. Whatever belongs to an image cascades from it. Times are UTC."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, UniqueConstraint, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from epith_core.geometry import Size
from epith_core.scale import Scale, ScaleOrigin, is_slide


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _belongs_to(column: str, *, primary_key: bool = False) -> Any:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), index=not primary_key, primary_key=primary_key)


Id = Annotated[int, mapped_column(primary_key=True)]
Count = Annotated[int, mapped_column(BigInteger)]
Timestamp = Annotated[datetime, mapped_column(default=now)]
# Links and caches name rows by id, so the id of a deleted row must not come back.
FRESH_IDS = {"sqlite_autoincrement": True}


class Scope(StrEnum):
    """What an outline or a grade speaks for."""

    TOGETHER = "together"
    """Its author, and everyone else until the next one."""
    INDEPENDENT = "independent"
    """Its author alone."""
    CONSENSUS = "consensus"
    """All the readers. It is not its author's own reading."""


class Table(DeclarativeBase):
    type_annotation_map: ClassVar = {float: Double, dict[str, Any]: JSON(none_as_null=True)}
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )


class Image(Table):
    __tablename__ = "images"
    __table_args__ = FRESH_IDS

    id: Mapped[Id]
    content_hash: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(index=True)
    case: Mapped[str | None] = mapped_column("case_name", index=True)
    batch: Mapped[str]
    """Shared by the images of one import."""
    location: Mapped[str]
    """Relative to the workspace, or absolute for a slide registered in place."""
    in_place: Mapped[bool]
    file_bytes: Mapped[Count]
    source_folder: Mapped[str | None]
    """Where its file lay when it was imported, with forward slashes. It tells images of one name apart."""
    export_stem: Mapped[str | None]
    """What its exported files are called, fixed by the first export."""
    scene: Mapped[int | None]
    """Its number in a file of several."""
    orientation: Mapped[int | None]
    """The file's EXIF orientation. Earlier schemas did not record it."""
    own_columns: Mapped[dict[str, Any] | None]
    """The rest of its rows in label sheets, as text by heading."""
    width: Mapped[int]
    height: Mapped[int]
    origin_x: Mapped[int]
    origin_y: Mapped[int]
    microns_per_pixel: Mapped[float | None]
    magnification: Mapped[float | None]
    estimated_microns_per_pixel: Mapped[float | None]
    scale_checked: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether an estimate has been tried. It fails where there is too little tissue."""
    working_microns_per_pixel: Mapped[float]
    scale_origin: Mapped[str] = mapped_column(server_default=ScaleOrigin.UNRECORDED.value)
    """Of the working scale."""
    mask_downsample: Mapped[int]
    imported_at: Mapped[Timestamp]
    truth_version_id: Mapped[int | None]
    grade: Mapped[str | None]
    """The one that a reader has set, or else the worst of the truth's labels."""
    note: Mapped[str | None]
    """Everyone's, with their names if there are several."""
    disputed: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its readings differ, and there is no consensus. These four are its verdict, which `verdicts.settle` keeps."""

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @property
    def mask_size(self) -> Size:
        return self.size.reduced(self.mask_downsample)

    @property
    def is_slide(self) -> bool:
        return is_slide(self.size)

    @property
    def scale(self) -> Scale:
        return Scale(
            self.microns_per_pixel, self.magnification, ScaleOrigin(self.scale_origin), self.estimated_microns_per_pixel
        )

    @scale.setter
    def scale(self, scale: Scale) -> None:
        self.microns_per_pixel, self.magnification = scale.microns_per_pixel, scale.magnification
        self.estimated_microns_per_pixel = scale.estimated_microns_per_pixel
        self.working_microns_per_pixel, self.scale_origin = scale.working_microns_per_pixel, scale.origin.value


class StoredRaster(Table):
    __tablename__ = "rasters"
    __table_args__ = FRESH_IDS

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    width: Mapped[int]
    height: Mapped[int]
    fill: Mapped[int]


class Chunk(Table):
    __tablename__ = "chunks"

    raster_id: Mapped[int] = _belongs_to("rasters.id", primary_key=True)
    x: Mapped[Id]
    y: Mapped[Id]
    data: Mapped[bytes]


class StoredPrediction(Table):
    """A cached probability map, and the mask that the model's saved settings make of it."""

    __tablename__ = "predictions"
    __table_args__ = (
        UniqueConstraint(
            "image_id",
            "model_hash",
            "microns_per_pixel",
            "pipeline_version",
            "squamous_only",
            name="uq_predictions_key",
        ),
        FRESH_IDS,
    )

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    model_hash: Mapped[str]
    """Of the model's file, which holds its inference settings too."""
    microns_per_pixel: Mapped[float]
    scale_origin: Mapped[str] = mapped_column(server_default=ScaleOrigin.UNRECORDED.value)
    """Of the image's scale when the prediction was made. It stays with the scores when that scale changes."""
    pipeline_version: Mapped[int]
    squamous_only: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Glandular epithelium has been taken out of its probabilities."""
    superseded: Mapped[bool] = mapped_column(default=False)
    """By a later pipeline's run. The row stays for the scores logged against it."""
    model_name: Mapped[str]
    probability_raster_id: Mapped[int] = _belongs_to("rasters.id")
    probability_downsample: Mapped[float]
    kinds_raster_id: Mapped[int | None]
    kinds_downsample: Mapped[float | None]
    """A `KindMap`, if the model tells kinds."""
    mask_raster_id: Mapped[int] = _belongs_to("rasters.id")
    settings: Mapped[dict[str, Any]]
    epithelium_pixels: Mapped[Count]
    uncertainty: Mapped[float]
    device: Mapped[str]
    seconds: Mapped[float]
    created_at: Mapped[Timestamp]


class HasOrigin:
    """What a truth began as: `imported`, `blank`, or a model's `prediction`."""

    origin: Mapped[str]
    origin_model_hash: Mapped[str | None]
    origin_model_name: Mapped[str | None]


class HasScope:
    scope: Mapped[str] = mapped_column(server_default=Scope.TOGETHER.value)
    blind: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its author was kept from seeing anyone else's work."""


class Person(Table):
    """Someone who has given a name, or made a choice."""

    __tablename__ = "people"

    name: Mapped[str] = mapped_column(primary_key=True)
    hides_prediction: Mapped[bool] = mapped_column(default=False)


class Reading(Table):
    """One person's outline, grade and note on one image, as they now stand in her versions and grades."""

    __tablename__ = "readings"

    image_id: Mapped[int] = _belongs_to("images.id", primary_key=True)
    reviewer: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int | None]
    grade: Mapped[str | None]
    note: Mapped[str]
    blind: Mapped[bool]
    """All of it was made blind."""


class Overlap(Table):
    """Two masks that never change, compared over the pixels that both know. Counts are of mask pixels."""

    __tablename__ = "overlaps"

    first_raster_id: Mapped[int] = _belongs_to("rasters.id", primary_key=True)
    second_raster_id: Mapped[int] = mapped_column(
        ForeignKey("rasters.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    """The higher id."""
    shared: Mapped[Count]
    first_only: Mapped[Count]
    second_only: Mapped[Count]
    known: Mapped[Count]
    by_grade: Mapped[dict[str, Any] | None]
    """If both have grades among their labels: for each, the pixels that both give it, and that either does."""


class Version(HasOrigin, HasScope, Table):
    """An approved outline. It never changes. Its counts are of mask pixels."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("image_id", "number"), FRESH_IDS)

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    number: Mapped[int]
    raster_id: Mapped[int] = _belongs_to("rasters.id")
    author: Mapped[str]
    created_at: Mapped[Timestamp]
    known_pixels: Mapped[Count]
    epithelium_pixels: Mapped[Count]
    grade: Mapped[str | None]
    """The worst of the labels on its known epithelium."""
    changed_pixels: Mapped[Count]
    """Against the mask that its draft started from."""
    withdrawn: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its author took the approval back. It stays in the history."""
    sources: Mapped[dict[str, Any] | None]
    """For a consensus: what it `started_from`, and the `readings` that it settled, as version numbers by reader."""


class Draft(HasOrigin, HasScope, Table):
    """A reviewer has at most two on an image: one of her own, and one of a consensus."""

    __tablename__ = "drafts"
    __table_args__ = (UniqueConstraint("image_id", "reviewer", "scope"), FRESH_IDS)

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    reviewer: Mapped[str]
    raster_id: Mapped[int] = _belongs_to("rasters.id")
    base_version_id: Mapped[int | None]
    """The version that it was begun from."""
    position: Mapped[int] = mapped_column(default=0)
    """How many of its edits are applied; the rest are undone."""
    edit_count: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)
    updated_at: Mapped[Timestamp]
    awaits_prediction: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It was begun while the image was being outlined, and that outline is to go beneath its strokes."""
    approved_version_id: Mapped[int | None]
    """An approved draft is no longer anyone's work. It is kept a while, in case the approval is taken back."""


class Edit(HasOrigin, Table):
    """A step of a draft's history. It holds the chunks and the origin that undoing or redoing it would bring back."""

    __tablename__ = "edits"
    __table_args__ = (UniqueConstraint("draft_id", "position"),)

    id: Mapped[Id]
    draft_id: Mapped[int] = _belongs_to("drafts.id")
    position: Mapped[int]
    tool: Mapped[str]
    restarts: Mapped[bool]
    sheet: Mapped[str | None]
    """Shared by the edits of one sitting at Draw shapes."""


class EditChunk(Table):
    """Undo and redo both swap these with the draft's chunks. No data stands for an absent chunk."""

    __tablename__ = "edit_chunks"

    edit_id: Mapped[int] = _belongs_to("edits.id", primary_key=True)
    x: Mapped[Id]
    y: Mapped[Id]
    data: Mapped[bytes | None]


class AppliedCommand(Table):
    """A command from the Review screen that has been carried out, so that a repeat does nothing."""

    __tablename__ = "commands"

    image_id: Mapped[int] = _belongs_to("images.id", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    reviewer: Mapped[str]
    kind: Mapped[str]
    revision: Mapped[str | None]
    """Of the reviewer's outline afterwards, if the command was about that."""
    version_id: Mapped[int | None]
    """The version that it made."""


class LoggedScore(Table):
    """A prediction against a version, at the model's saved settings. Distances are in image pixels."""

    __tablename__ = "scores"

    prediction_id: Mapped[int] = _belongs_to("predictions.id", primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True, index=True)
    tp: Mapped[Count]
    fp: Mapped[Count]
    fn: Mapped[Count]
    tn: Mapped[Count]
    mean_distance_px: Mapped[float | None]
    hausdorff95_px: Mapped[float | None]
    created_at: Mapped[Timestamp]


class GradeEntry(HasScope, Table):
    """One line of an image's grading history: its author's own grade and note from then on.

    A line with a point graded the piece around it, before masks had labels. It is history only.
    """

    __tablename__ = "grades"

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    piece_x: Mapped[int | None]
    piece_y: Mapped[int | None]
    grade: Mapped[str | None]
    note: Mapped[str]
    reviewer: Mapped[str]
    suggestion_shown: Mapped[str | None]
    imported: Mapped[bool] = mapped_column(default=False)
    gives_grade: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Otherwise it changes only the note, or takes its author's grade back so that a colleague's holds again."""
    created_at: Mapped[Timestamp]


class MeasurementChoice(Table):
    """A reviewer's ruling on a piece or a segment. Places are in image pixels."""

    __tablename__ = "measurement_choices"

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    kind: Mapped[str]
    x: Mapped[int]
    y: Mapped[int]
    tissue: Mapped[dict[str, Any] | None]
    """The `corners` of what it holds for. An early ruling has only its point, until the image is next measured."""
    reviewer: Mapped[str]
    created_at: Mapped[Timestamp]


class OutlineFigures(Table):
    """What sums up a truth or a prediction in the results. It counts while all that it was made with still holds."""

    __tablename__ = "outline_figures"

    raster_id: Mapped[int] = _belongs_to("rasters.id", primary_key=True)
    method: Mapped[str]
    microns_per_pixel: Mapped[float]
    rulings: Mapped[Count]
    """The sum of the ids of the image's measurement choices, which changes when they do."""
    figures: Mapped[bytes]
    """64-bit floats, least significant byte first."""


class TeachingStroke(Table):
    """A stroke of the Teach tool. Accepted ones stay, as the lesson for the rest of the batch."""

    __tablename__ = "teaching_strokes"
    __table_args__ = FRESH_IDS

    id: Mapped[Id]
    image_id: Mapped[int] = _belongs_to("images.id")
    reviewer: Mapped[str]
    stroke: Mapped[dict[str, Any]]
    accepted: Mapped[bool] = mapped_column(default=False)


class StoredModel(Table):
    __tablename__ = "models"

    content_hash: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    compared_with: Mapped[str | None]
    """The hash of the model that was current when this one was trained."""
    created_at: Mapped[Timestamp]


class CaseSplit(Table):
    __tablename__ = "case_splits"

    case_key: Mapped[str] = mapped_column(primary_key=True)
    split: Mapped[str]


class Setting(Table):
    __tablename__ = "settings"

    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class Job(Table):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "kind"), FRESH_IDS)

    id: Mapped[Id]
    kind: Mapped[str]
    title: Mapped[str]
    parameters: Mapped[dict[str, Any]]
    urgent: Mapped[bool]
    blinding: Mapped[str | None]
    """The key of the one under which it was asked for, and runs."""
    state: Mapped[str]
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="")
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    dismissed: Mapped[bool] = mapped_column(default=False)
    fruitless_starts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[Timestamp]
    heartbeat_at: Mapped[datetime | None]
