"""The real app on loopback, under many reviewers (`crowd`) or repeated `kill -9` (`crashes`).

It works in a temporary workspace, and exits with status 1 if a check fails.
"""

import argparse
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import cv2
import numpy as np
import psutil
from sqlalchemy import select, text

from benchmarks.giant_slide import giant_slide
from benchmarks.mosaic import tissue_mosaic
from benchmarks.stress_reviewers import PICTURE, Reviewer, drawing, http_client, stroke_faults
from epith_core.geometry import Size
from epith_core.scale import Scale
from epith_core.store.tables import Image, Job
from epith_core.workspace import jobs
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.identity import hash_of
from epith_core.workspace.images.library import add_image, examine, list_images
from epith_core.workspace.importing.job import queue_import
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.uploads import upload_folder
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction
from epith_core.workspace.predictions.outlining import lacking_prediction, queue_prediction
from tests.browser.server import Server

UPLOAD = Size(800, 600)
SAVE_TARGET_MS = 200
PATIENCE_SECONDS = 600


def crowd(server: Server, workspace: Workspace, options: argparse.Namespace) -> dict[str, int]:
    """Reviewers share five pictures, starting from their predictions, and the slide that is being segmented."""
    pictures = [add_picture(workspace, number) for number in range(5)]
    # Taken as ×20, it has four times the tissue, and outlasts the reviewers.
    slide = register(workspace, giant_slide(workspace.home.parent / "slide.tiff", pieces=105), Scale(0.5))
    queue_prediction(workspace, [image.id for image in pictures])
    wait_until(lambda: not active_jobs(workspace))
    segmenting = queue_prediction(workspace, [slide.id])
    wait_until(lambda: jobs.get_job(workspace, segmenting.id).progress > 0)
    reviewers = []
    for number in range(options.reviewers):
        image = [*pictures, slide][number % 6]
        prediction = find_prediction(workspace, image.id, current_model(workspace).content_hash)
        reviewers.append(Reviewer(f"reviewer-{number}", image, prediction and prediction.id))
    with drawing(server, reviewers, options.pause):
        time.sleep(options.seconds)
    job = jobs.get_job(workspace, segmenting.id)
    save_ms = [each for reviewer in reviewers for each in reviewer.save_ms]
    median, p95, worst = np.percentile(save_ms, [50, 95, 100])
    print(f"{len(save_ms)} saves, {len(save_ms) / options.seconds:.0f} a second; segmenting is at {job.progress:.0%}")
    print(f"Save: median {median:.0f} ms, 95th percentile {p95:.0f} ms, worst {worst:.0f} ms")
    first_ms = [reviewer.save_ms[0] for reviewer in reviewers if reviewer.save_ms]
    print(f"Among them, each reviewer's first, which also begins the draft: median {np.median(first_ms):.0f} ms")
    return stroke_faults(workspace, reviewers) | {
        "unanswered requests": sum(reviewer.unanswered for reviewer in reviewers),
        "segmenting stopped before the reviewers did": int(job.state != jobs.State.RUNNING),
        f"95th percentile over {SAVE_TARGET_MS} ms": int(p95 > SAVE_TARGET_MS),
    }


def crashes(server: Server, workspace: Workspace, options: argparse.Namespace) -> dict[str, int]:
    """Each round uploads pictures, queues an import and an export, and kills while a job of a chosen kind runs."""
    picture, chance = add_picture(workspace, 0), random.Random(options.seed)
    queue_prediction(workspace)
    reviewers = [Reviewer(f"reviewer-{number}", picture) for number in range(4)]
    uploaded, interrupted, lost_at_once = set(), Counter[str](), 0
    for number in range(1, options.rounds + 1):
        aim = chance.choice(["import", "predict", "export"])
        wait_for_lane(workspace, jobs.KINDS[aim].lane)
        with drawing(server, reviewers, 0.1):
            wait_for_strokes(reviewers)
            uploaded |= upload(server, workspace, range(3 * number, 3 * number + 3))
            queue_export(workspace, ExportRequest(Format.GEOJSON, Source.PREDICTION), "Exporting")
            wait_for_kind(workspace, aim)
            time.sleep(chance.uniform(0, 0.1))
            interrupted.update(running := running_kinds(workspace))
            app, workers = [server.process], server.process.children(recursive=True)
            whom, victims = [("both", app + workers), ("the app", app), ("the workers", workers)][number % 3]
            for process in victims:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        lost_at_once += sum(reviewer.count_lost(workspace) for reviewer in reviewers)
        print(f"Round {number}: killed {whom} during {', '.join(['edits', *running])}", file=sys.stderr)
        if server.process in victims:
            server.process.wait()
            server.start()
    with drawing(server, reviewers, 0.1):
        wait_for_strokes(reviewers)
    wait_until(lambda: not active_jobs(workspace))
    with workspace.database.read() as session:
        every_job = session.scalars(select(Job)).all()
        is_sound = session.scalar(text("PRAGMA integrity_check")) == "ok"
    images = {listed.image.name: listed.image for listed in list_images(workspace)}
    print(f"{sum(len(each.save_ms) for each in reviewers)} strokes, {len(uploaded)} uploads, {len(every_job)} jobs")
    print(f"Requests that a kill left unanswered: {sum(each.unanswered for each in reviewers)}")
    print(f"Jobs running at the {options.rounds} kills: {dict(interrupted)}")
    unfinished = [job for job in every_job if job.state != jobs.State.DONE or job.result.get("failures")]
    for job in unfinished:
        print(job.kind, job.state, job.message, job.result)
    Workspace.open(workspace.home).close()
    return stroke_faults(workspace, reviewers) | {
        "strokes missing right after a kill": lost_at_once,
        "jobs that did not finish cleanly": len(unfinished),
        "uploads not imported": len(uploaded - set(images)),
        "damaged originals": sum(hash_of([workspace.home / i.location]) != i.content_hash for i in images.values()),
        "images with no prediction": len(lacking_prediction(workspace, current_model(workspace))),
        "scratch files left": len(
            [*workspace.home.glob("scratch/staging-*"), *workspace.home.glob("scratch/uploads/*")]
        ),
        "damaged database": int(not is_sound),
    }


def picture_bytes(number: int, size: Size = PICTURE) -> bytes:
    pixels = np.roll(_mosaic(), 11 * number, axis=1)[: size.height, : size.width]
    return cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()


@cache
def _mosaic() -> np.ndarray:
    return tissue_mosaic(PICTURE)


def add_picture(workspace: Workspace, number: int) -> Image:
    path = workspace.home.parent / f"{number}.jpg"
    path.write_bytes(picture_bytes(number))
    return register(workspace, path)


def register(workspace: Workspace, path: Path, scale: Scale | None = None) -> Image:
    return add_image(workspace, examine(workspace, path, scale=scale), author="stress", batch="stress", in_place=True)


def upload(server: Server, workspace: Workspace, numbers: range) -> set[str]:
    token, names = uuid4().hex, {f"{number}.jpg": number for number in numbers}
    with http_client(server) as client:
        for name, number in names.items():
            client.put(f"/uploads/{token}?path={name}", content=picture_bytes(number, UPLOAD)).raise_for_status()
    queue_import(workspace, ImportRequest((upload_folder(workspace, token),)), "stress", "Importing", [token])
    return set(names)


def active_jobs(workspace: Workspace) -> list[Job]:
    return [job for job in jobs.open_jobs(workspace) if job.state in jobs.ACTIVE]


def running_kinds(workspace: Workspace) -> list[str]:
    return [job.kind for job in active_jobs(workspace) if job.state == jobs.State.RUNNING]


def wait_for_lane(workspace: Workspace, lane: str) -> None:
    wait_until(lambda: all(jobs.KINDS[job.kind].lane != lane for job in active_jobs(workspace)))


def wait_for_strokes(reviewers: Sequence[Reviewer]) -> None:
    counts = [len(reviewer.save_ms) for reviewer in reviewers]
    wait_until(lambda: all(len(each.save_ms) > count for each, count in zip(reviewers, counts, strict=True)))


def wait_for_kind(workspace: Workspace, kind: str) -> None:
    """Until such a job runs, or none is to come: an import queues a prediction."""

    def is_time() -> bool:
        return kind in running_kinds(workspace) or not {kind, "import"} & {job.kind for job in active_jobs(workspace)}

    wait_until(is_time)


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Nothing moved in {PATIENCE_SECONDS} s.")
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=["crowd", "crashes"])
    parser.add_argument("--reviewers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--pause", type=float, default=1.0, help="A reviewer's mean pause between strokes, in seconds.")
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in ("EPITH_DATABASE_URL", "EPITH_PUBLIC_URL", "STREAMLIT_SERVER_ADDRESS"):
        os.environ.pop(name, None)
    with (
        TemporaryDirectory(prefix="epith-stress-", ignore_cleanup_errors=True) as folder,
        Server(Path(folder, "home")) as server,
        closing(Workspace.open(server.home)) as workspace,
    ):
        faults = {"crowd": crowd, "crashes": crashes}[options.scenario](server, workspace, options)
        if tracebacks := (log := server.log.read_text()).count("Traceback"):
            print(log)
    for name, count in (faults := faults | {"tracebacks in the server's log": tracebacks}).items():
        print(f"{count:6} {name}")
    sys.exit(int(any(faults.values())))


if __name__ == "__main__":
    main()
