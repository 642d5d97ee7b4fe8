"""An import as a job, which then queues the predictions."""

from collections.abc import Sequence

from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.scales import queue_scale_checks
from epith_core.workspace.importing.importer import Import
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.uploads import discard_abandoned, discard_uploads
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.predictions.outlining import queue_prediction


def queue_import(
    workspace: Workspace,
    request: ImportRequest,
    author: str,
    title: str,
    uploads: Sequence[str] = (),
    seen_notices: Sequence[str] = (),
) -> Job:
    """The `uploads` that hold the files are removed once they are imported. `seen_notices` are not given again."""
    parameters = {"request": request.to_json(), "author": author, "uploads": uploads, "seen_notices": seen_notices}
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
    work = Import(workspace, ImportRequest.from_json(job.parameters["request"]), job.parameters["author"])
    outcome = work.outcome
    try:
        work.run(job.report)
    finally:
        if outcome.already_there and not outcome.added and not outcome.masks:
            outcome.notices.append("These images were already in the workspace.")
        seen = set(job.parameters.get("seen_notices", ()))
        job.result.update(failures=outcome.failures, notices=[line for line in outcome.notices if line not in seen])
    if outcome.image_ids:
        queue_prediction(workspace, outcome.image_ids)
        queue_scale_checks(workspace)
