"""The workspace's one grader: training it on the lab's grades, and reading it back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from epith_core.errors import InputError
from epith_core.grading.classifier import Example, fit
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece, Segment
from epith_core.grading.storage import Training, training_from_file, training_to_bytes, with_marks_for_names
from epith_core.grading.validation import FOUR_TIERS, cross_validate, on_one_scale
from epith_core.masks.labels import Label
from epith_core.progress import Report, unreported
from epith_core.store.tables import AppliedCommand, GradeEntry, Image, Version, now
from epith_core.workspace.case_marks import case_marker
from epith_core.workspace.grading.batch import MeasuringBatch
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image, list_images
from epith_core.workspace.readings.truth import get_version
from epith_core.workspace.training.splits import case_key

MEASURING_SHARE = 0.95
LEARNED = (*FOUR_TIERS, Grade.HSIL)


def last_training(workspace: Workspace) -> Training | None:
    with suppress(KeyError, TypeError, ValueError):  # Reading it says that it is damaged.
        _mark_cases(workspace)
    return training_from_file(_path(workspace)) if _path(workspace).exists() else None


def was_trained_on(workspace: Workspace, training: Training, image: Image) -> bool:
    if workspace.hides_names:
        image = get_image(workspace.unblinded, image.id)
    return case_marker(workspace)(case_key(image.case, image.content_hash)) in training.cases


def strip_grader_case_names(workspace: Workspace) -> None:
    """A grader too damaged to be read is removed, as it may hold names."""
    try:
        _mark_cases(workspace)
    except KeyError, TypeError, ValueError:
        _path(workspace).unlink()


def graded_images(workspace: Workspace) -> list[Image]:
    """Those with a CIN grade, and those with any grade among their labels: beside a carcinoma there may be CIN."""
    with workspace.database.read() as session:
        labelled = set(session.scalars(select(Version.id).where(Version.grade.not_in([Grade.UNGRADABLE]))))
    images = (each.image for each in list_images(workspace))
    return [image for image in images if image.grade in LEARNED or image.truth_version_id in labelled]


def train_grader(workspace: Workspace, report: Report = unreported) -> tuple[Training, list[str]]:
    """Replaces the last training, even if this one may make no suggestions. Also returns the images' failures."""
    images = graded_images(workspace)
    if not images:
        raise InputError("No image has a CIN grade yet. Grade some on the Review screen, or import a label sheet.")
    batch = MeasuringBatch(workspace, images, lambda share, name: report(MEASURING_SHARE * share, name))
    found, used = [], []
    for subject, pieces in batch:
        image = subject.image
        has_graded_labels = bool(image.truth_version_id and get_version(workspace, image.truth_version_id).grade)
        case, scale = case_key(image.case, image.content_hash), image.working_microns_per_pixel
        own = [Example.of(case, *graded, scale) for graded in graded_segments(image, pieces, has_graded_labels)]
        found += own
        used += [image] * bool(own)
    report(MEASURING_SHARE, "cross-validating")
    tiers, examples = on_one_scale(found)
    validation = cross_validate(examples, tiers)
    prompted = len(_prompted(workspace) & {image.id for image in used})
    counts = {
        "Graded images with no outline, left out": batch.without_outline,
        "Graded images with nothing measurable, and slides with no labels, left out": (
            len(batch.subjects) - len(batch.failures) - len(used)
        ),
        "Grades of HSIL that do not say CIN2 or CIN3, left out": len(found) - len(examples),
        "Images with no case, each taken as its own": sum(image.case is None for image in used),
        "Images with no scale, whose sizes go by a magnification or an estimate": sum(
            not i.scale.is_calibrated for i in used
        ),
        "Images graded with a suggestion on screen, which can flatter these figures": prompted,
    }
    training = Training(
        trained_at=now(),
        validation=validation,
        grader=fit(examples, tiers) if validation.clearly_beats_guessing else None,
        cases=frozenset(map(case_marker(workspace), {example.case for example in examples})),
        notices=tuple(f"{text}: {count:,}." for text, count in counts.items() if count),
    )
    workspace.save_file(_path(workspace), training_to_bytes(training))
    return training, batch.failures


def graded_segments(
    image: Image, pieces: Sequence[Piece], has_graded_labels: bool
) -> Iterator[tuple[Grade, list[Segment]]]:
    """The segments of each grade, by their labels.

    The image's grade stands in only where none of its labels is a grade. A slide's is that of its worst place, so there
    only Normal applies to all.
    """
    holds_for_all = not has_graded_labels and (not image.is_slide or image.grade == Grade.NORMAL or len(pieces) == 1)
    segments = [segment for piece in pieces for segment in piece.counted]
    for grade in LEARNED:
        labels = (grade, None, Label.SQUAMOUS) if holds_for_all and grade == image.grade else (grade,)
        if own := [segment for segment in segments if segment.label in labels]:
            yield grade, own


def _prompted(workspace: Workspace) -> set[int]:
    """The images that were graded or labelled with a suggestion on screen."""
    graded = select(GradeEntry.image_id).where(GradeEntry.suggestion_shown.is_not(None))
    with workspace.database.read() as session:
        return set(session.scalars(graded.union(select(AppliedCommand.image_id).filter_by(kind="accept-stretches"))))


def _mark_cases(workspace: Workspace) -> None:
    if _path(workspace).exists():
        stored = _path(workspace).read_bytes()
        if (marked := with_marks_for_names(stored, case_marker(workspace))) != stored:
            workspace.save_file(_path(workspace), marked)


def _path(workspace: Workspace) -> Path:
    return workspace.home / "models" / "cin-grader.json"
