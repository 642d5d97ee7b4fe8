"""The images by how far their readers are apart, and making a consensus of all those on which they agree closely."""

from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd
from sqlalchemy import select

from epith_core.failures import noting_failure
from epith_core.grading.grades import Grade
from epith_core.store.tables import Image, Reading
from epith_core.workspace import jobs
from epith_core.workspace.agreement.comparison import NO_MASK, Comparison
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grading_of, save_grade
from epith_core.workspace.readings.majority import read_versions

PLACES = {
    Grade.NORMAL: 0,
    Grade.CIN1: 1,
    Grade.CIN2: 2,
    Grade.HSIL: 2.5,
    Grade.CIN3: 3,
    Grade.AIS: 4,
    Grade.CARCINOMA: 5,
}
"""For ranking only. Ungradable is half a step from any grade."""


@dataclass(frozen=True)
class Accord:
    """An image's readings as the lead saw them agree."""

    image_id: int
    masks: tuple[int, ...]
    grade: Grade | None


@dataclass(frozen=True)
class Acceptance:
    lead: str
    accords: tuple[Accord, ...]


def ranked_images(comparison: Comparison) -> pd.DataFrame:
    """The disputes first, by the gap between their grades and then by their outlines. The index is the comparison's."""
    grades = pd.DataFrame(comparison.grades)
    places = grades.apply(lambda column: column.map(PLACES)).astype(float)
    is_doubted = (grades == Grade.UNGRADABLE.value).any(axis="columns") & places.notna().any(axis="columns")

    def lowest(columns: list[np.ndarray]) -> pd.Series:
        return pd.DataFrame(dict(enumerate(columns)), grades.index).min(axis="columns")

    table = comparison.images.assign(
        grade_gap=(places.max(axis="columns") - places.min(axis="columns")).fillna(0) + is_doubted / 2,
        lowest_dice=lowest([comparison.dice(*pair) for pair in comparison.pairs]),
        closeness=lowest([comparison.closeness(*pair) for pair in comparison.pairs]),
        outlines=np.count_nonzero(comparison.masks[:, :-1], axis=1),
    )
    return table.sort_values(["disputed", "grade_gap", "closeness"], ascending=[False, False, True], kind="stable")


def close_accords(comparison: Comparison, ranked: pd.DataFrame, least_dice: float, least_readers: int) -> list[Accord]:
    """The disputes in which all grades are the same, and each pair of at least so many outlines has that Dice."""
    is_close = (ranked.grade_gap == 0) & (ranked.closeness >= least_dice) & (ranked.outlines >= least_readers)
    rows = ranked[is_close & ranked.disputed & ~ranked.has_consensus].id
    masks, grades = (cells[rows.index].tolist() for cells in (comparison.masks[:, :-1], comparison.grades))
    return [
        Accord(image_id, tuple(sorted(set(its_masks) - {NO_MASK})), Grade(max(given)) if any(given) else None)
        for image_id, its_masks, given in zip(rows.tolist(), masks, grades, strict=True)
    ]


def queue_acceptance(workspace: Workspace, acceptance: Acceptance, title: str) -> None:
    jobs.submit(workspace, "accept-agreed", title, acceptance)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    acceptance = msgspec.convert(job.parameters, Acceptance)
    failures = job.result["failures"] = []
    passed_over = 0
    for done, accord in enumerate(acceptance.accords):
        job.report(done / len(acceptance.accords))
        with noting_failure(failures, ""):
            passed_over += not _accept(workspace, accord, acceptance.lead)
            log_scores(workspace, [accord.image_id])
    line = f"Left as they were, because a reading has changed or a consensus has been begun: {passed_over:,}."
    job.result["notices"] = [line] * bool(passed_over)


def _accept(workspace: Workspace, accord: Accord, lead: str) -> bool:
    """Returns whether the image needs no more attention."""
    desk = Desk(workspace, accord.image_id, lead, consensus=True)
    with workspace.database.write() as session:
        if not session.scalar(select(Image.disputed).filter_by(id=accord.image_id)):
            return True
        masks = tuple(sorted(version.raster_id for version in read_versions(session, accord.image_id)))
        grades = set(session.scalars(select(Reading.grade).filter_by(image_id=accord.image_id))) - {None}
        if (masks, grades) != (accord.masks, {accord.grade} - {None}) or desk.state().can_undo or desk.other_drafts():
            return False
        desk.start_from_majority()
        desk.approve()
        own = grading_of(workspace, accord.image_id, desk.signature).own
        if accord.grade and not (own and own.grade):
            save_grade(workspace, accord.image_id, accord.grade, lead, consensus=True)
    return True
