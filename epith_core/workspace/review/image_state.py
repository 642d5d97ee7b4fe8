"""What the viewer needs to know of an image, for one reader. It gets these as JSON."""

from dataclasses import dataclass
from typing import Literal, Self

from sqlalchemy import select

from epith_core.grading.grades import Grade, worst
from epith_core.masks.labelled import labels_drawn
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas
from epith_core.scale import describe_scale, scale_doubt
from epith_core.store.tables import AppliedCommand, Image, Job, Scope
from epith_core.workspace import jobs
from epith_core.workspace.readings.drafts import Desk, DraftState
from epith_core.workspace.readings.grade_log import grading_of
from epith_core.workspace.readings.truth import get_version
from epith_core.workspace.review.approving import reviewed_pixels
from epith_core.workspace.review.colleagues import opinions
from epith_core.workspace.teaching.strokes import Strokes

SETTLES_LESSON = ("accept-lesson", "discard-lesson", "approve")
Status = Literal["Draft", "Approved", "Not approved", "Disputed", "Consensus"]


@dataclass(frozen=True)
class ImageFacts:
    id: int
    name: str
    case: str | None
    content_hash: str
    width: int
    height: int
    is_slide: bool
    mask_downsample: int
    microns_per_pixel: float | None
    """Only if it is calibrated."""
    magnification: float
    """At one screen pixel to each of its own. It may be an estimate."""
    scale_text: str
    scale_doubt: str | None
    has_regions: bool
    """Only what is marked as reviewed counts."""

    @classmethod
    def of(cls, desk: Desk, image: Image) -> Self:
        return cls(
            *(image.id, image.name, image.case, image.content_hash, image.width, image.height, image.is_slide),
            mask_downsample=image.mask_downsample,
            microns_per_pixel=image.microns_per_pixel,
            magnification=10 / image.working_microns_per_pixel,
            scale_text=describe_scale(image.scale),
            scale_doubt=scale_doubt(image.scale),
            has_regions=has_regions(desk, image),
        )


@dataclass(frozen=True)
class OutlineState:
    revision: str
    status: Status
    is_blank: bool
    """There is neither a draft nor a truth."""
    can_undo: bool
    can_redo: bool
    awaits_prediction: bool
    may_overrule: bool
    """Approving it might replace a colleague's outline, which is asked about."""
    labels: list[Label]
    """All that are drawn, for the legend."""
    grade: Grade | None
    """The worst of those that count."""

    @classmethod
    def of(cls, desk: Desk, image: Image) -> Self:
        draft = desk.state()
        mask = desk.working_mask()
        return cls(
            *(draft.revision, _status(desk, image, draft), draft.origin is None, draft.can_undo, draft.can_redo),
            awaits_prediction=draft.awaits_prediction,
            may_overrule=draft.is_overtaken or (image.disputed and not desk.consensus),
            labels=labels_drawn(mask),
            grade=worst(label_areas(mask)),
        )


def _status(desk: Desk, image: Image, draft: DraftState) -> Status:
    if draft.can_undo:
        return "Draft"
    if image.disputed:
        return "Disputed"
    if image.truth_version_id is None:
        return "Not approved"
    return "Consensus" if get_version(desk.workspace, image.truth_version_id).scope == Scope.CONSENSUS else "Approved"


@dataclass(frozen=True)
class GradingState:
    grade: str | None
    is_own: bool
    """A click on it removes it. A click on a colleague's grade concurs with it."""
    is_disputed: bool
    note: str

    @classmethod
    def of(cls, desk: Desk, image: Image) -> Self:
        grading = grading_of(desk.workspace, image.id, desk.signature)
        return cls(grading.grade, grading.is_own, grading.is_disputed, grading.note)


@dataclass(frozen=True)
class JobState:
    active: bool
    share: float
    message: str
    """Why it failed."""

    @classmethod
    def of(cls, job: Job) -> Self:
        reasons = job.result.get("failures") or [job.message if job.state == jobs.State.FAILED else ""]
        return cls(job.state in jobs.ACTIVE, job.progress, " ".join(reasons))


@dataclass(frozen=True)
class TeachingState:
    strokes: tuple[int, ...]
    can_carry: bool
    is_settled: bool
    """The reader has decided about this image, so the batch's lesson is not offered again: it would act twice."""
    job: JobState | None

    @classmethod
    def of(cls, desk: Desk) -> Self:
        strokes = Strokes(desk.workspace, desk.image_id, desk.reviewer)
        job = strokes.job()  # First: a job that ends between the looks has already marked its strokes.
        own = select(AppliedCommand.id).filter_by(image_id=desk.image_id, reviewer=desk.reviewer)
        with desk.workspace.database.read() as session:
            is_settled = session.scalar(own.where(AppliedCommand.kind.in_(SETTLES_LESSON)).limit(1)) is not None
        return cls(strokes.pending(), bool(strokes.of_batch()), is_settled, JobState.of(job) if job else None)


def image_state(desk: Desk, image: Image) -> dict[str, object]:
    # The lesson before the outline, so that a job which ends meanwhile is not seen to have ended without its edit.
    return {
        "reviewer": desk.reviewer,
        "consensus": desk.consensus,
        "opinions": opinions(desk),
        "image": ImageFacts.of(desk, image),
        "grading": GradingState.of(desk, image),
        "teaching": TeachingState.of(desk),
        "outline": OutlineState.of(desk, image),
    }


def has_regions(desk: Desk, image: Image) -> bool:
    return image.is_slide or reviewed_pixels(desk.working_mask()) < image.mask_size.area
