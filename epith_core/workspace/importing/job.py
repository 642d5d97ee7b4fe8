"""An import as a job, which then queues the predictions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.scales import queue_scale_checks
from epith_core.workspace.importing.importer import Import, Outcome
from epith_core.workspace.importing.plan import Consent, Plan, Verdict, consent_to
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.uploads import discard_abandoned, discard_uploads
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.predictions.outlining import queue_prediction

_PLANNING_SHARE = 0.4


@dataclass(frozen=True)
class Agreement:
    """What a user has seen and agreed to. The job plans afresh, and makes no change but these."""

    changes: list[str]
    declined: list[str]
    """Both hold the keys of changes."""
    seen_lines: list[str]

    @classmethod
    def to(cls, plan: Plan, replacing: Collection[str] = ()) -> Agreement:
        conflicts = [change.key for change in plan.changes(Verdict.CONFLICT)]
        return cls(
            [change.key for change in plan.changes(Verdict.ADDED)] + [key for key in conflicts if key in replacing],
            [key for key in conflicts if key not in replacing],
            plan.remarks.left_out + plan.remarks.notices,
        )


def queue_import(
    workspace: Workspace,
    request: ImportRequest,
    author: str,
    title: str,
    uploads: Sequence[str] = (),
    agreement: Agreement | None = None,
) -> Job:
    """The `uploads` that hold the files are removed once they are imported. Only an `agreement` replaces anything."""
    parameters = {"request": request.to_json(), "author": author, "uploads": uploads, "agreement": agreement}
    return jobs.submit(workspace, "import", title, parameters)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    # After a crash the uploads may be gone already, and importing again would report them as missing.
    # The mark is a zero because a job whose result holds nothing else is dismissed by itself.
    if "files_left" not in job.result:
        _import(workspace, job)
        job.result["files_left"] = 0
        job.save_result()
    discard_uploads(workspace, job.parameters["uploads"])
    discard_abandoned(workspace)


def _import(workspace: Workspace, job: RunningJob) -> None:
    request, given = ImportRequest.from_json(job.parameters["request"]), job.parameters.get("agreement")
    agreement = Agreement(**given) if given else None
    work = Import(workspace, job.parameters["author"], _consent(agreement))
    with workspace.staging() as scratch:
        plan = Planner(workspace).plan(request, scratch, lambda share, name: job.report(share * _PLANNING_SHARE, name))
        try:
            work.run(plan, lambda share, name: job.report(_PLANNING_SHARE + (1 - _PLANNING_SHARE) * share, name))
        finally:
            job.result.update(_result(plan, work.outcome, agreement))
    if work.outcome.image_ids:
        queue_prediction(workspace, work.outcome.image_ids)
        queue_scale_checks(workspace)


def _consent(agreement: Agreement | None) -> Consent:
    if agreement is None:
        return consent_to(replacing=False)
    agreed = set(agreement.changes)
    return lambda change: change.key in agreed


def _result(plan: Plan, outcome: Outcome, agreement: Agreement | None) -> dict[str, object]:
    seen, declined = (set(agreement.seen_lines), set(agreement.declined)) if agreement else (set(), set())
    unforeseen = [
        f"{change.conflict_line} It was not replaced."
        if change.verdict == Verdict.CONFLICT
        else f"{change.image.name}: its {change.label} was not in the preview, and was left out. Import it again."
        for change in outcome.refused
        if change.key not in declined
    ]
    return {
        "failures": plan.remarks.failures + outcome.failures + unforeseen,
        "notices": [line for line in plan.remarks.left_out + plan.remarks.notices if line not in seen],
        # New pictures speak for themselves in the list.
        "summary": str(outcome.tally) if agreement or not plan.is_plain else "",
    }
