"""Spreading a cohort over a Dask cluster, an image a task. Its machines see the same files at the same paths."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from epith_core.atomic import replacing
from epith_core.errors import EpithError, InputError
from epith_core.failures import failure_line
from epith_core.inference.version import PIPELINE_VERSION
from epith_core.networks.card import content_hash, read_card
from epith_core.progress import Report
from epith_core.scale import Scale
from epith_core.store.tables import Image
from epith_core.workspace.exporting.manifest import Entry, Subject
from epith_core.workspace.exporting.output_folder import OutputFolder
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.file_scale import SpotChecks
from epith_core.workspace.models import ModelEntry
from epith_core.workspace.predictions.outlining import UnstoredPrediction, outline_image, store_predictions
from epith_core.workspace.predictions.squamous import is_squamous_only
from epith_core.workspace.segmenting import Segmented, SegmentOptions, SegmentTask, segment_file

RECEIPTS_FOLDER = ".epith-finished"
EARLIER_RUN = "finished earlier"


def predict_on_cluster(
    scheduler: str, workspace: Workspace, model: ModelEntry, images: Sequence[Image], report: Report
) -> list[str]:
    """Returns a line for each image that failed. Only this process opens the database: network locks are unsafe."""
    failures: list[str] = []
    squamous_only = is_squamous_only(workspace)
    tasks = [(image.name, partial(_outline, workspace.home, model, image, squamous_only)) for image in images]
    for unstored in _spread(scheduler, tasks, report, failures):
        store_predictions(workspace, [unstored])
    return failures


def segment_on_cluster(
    scheduler: str, wanted: Sequence[SegmentTask], options: SegmentOptions, report: Report
) -> tuple[list[Segmented], list[str]]:
    """The results and the failures. An image is skipped if a run with the same inputs wrote its mask."""
    read_card(options.model)  # A bad model is one error, not one for each image.
    files = {name: value.absolute() for name, value in vars(options).items() if isinstance(value, Path)}
    options = replace(options, **files)  # type: ignore[arg-type]
    contents = {name: content_hash(path) for name, path in files.items() if name != "out"}
    recipe = repr((_release(), vars(options) | contents | {"out": None, "replace": None}))
    done: list[Segmented] = []
    failures: list[str] = []
    tasks = []
    for path, stem, scene in wanted:
        if earlier := _finished_earlier(path.absolute(), stem, options, recipe):
            done.append(earlier)
        else:
            tasks.append((path.name, partial(_segment, path.absolute(), stem, scene, options, recipe)))
    done += _spread(scheduler, tasks, report, failures)
    # Lines that workers add at the same moment can be lost on a network disk.
    folder = OutputFolder(options.out, replace=options.replace)
    for result in done:
        folder.enter(result.entry)
    return done, failures


def _spread[Result](
    scheduler: str, tasks: Sequence[tuple[str, Callable[[], Result]]], report: Report, failures: list[str]
) -> Iterator[Result]:
    """Results as they come. Dask gives a dead worker's tasks to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import FutureCancelledError
    except ImportError as error:
        raise InputError('--scheduler needs Dask: in Epith’s folder, run pip install ".[cluster]".') from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        report(0, "" if client.nthreads() else "waiting for the cluster's workers")
        names = {client.submit(_run, _release(), task, pure=False): name for name, task in tasks}
        for count, future in enumerate(as_completed(names, loop=client.loop), start=1):
            name = names.pop(future)
            try:
                result = future.result()
            except FutureCancelledError as error:
                raise EpithError("The scheduler stopped. What was finished is kept: run this again.") from error
            except KilledWorker:
                failures.append(f"{name}: every worker that tried it died. They may be short of memory.")
            except Exception as error:
                failures.append(failure_line(name, error))
            else:
                yield result
            future.release()
            report(count / len(tasks), name)


def _release() -> str:
    return f"{version('epith')} (pipeline {PIPELINE_VERSION})"


def _run[Result](release: str, task: Callable[[], Result]) -> Result:
    if _release() != release:
        raise EpithError(f"A worker has Epith {_release()}, but this computer has {release}. Install the same.")
    return task()


def _outline(home: Path, model: ModelEntry, image: Image, squamous_only: bool) -> UnstoredPrediction:
    with closing(Workspace(home)) as workspace:
        return outline_image(workspace, model, image, squamous_only)


def _segment(path: Path, stem: str, scene: int | None, options: SegmentOptions, recipe: str) -> Segmented:
    """Segment one file and write its receipt, on the worker, so that it counts even if the command has stopped."""
    image_stamp = _stamp(path)
    result = segment_file(path, stem, options, checks=SpotChecks(), scene=scene)
    made_from = [recipe, image_stamp, _stamp(result.mask_file)]
    text = json.dumps({"made_from": made_from, "entry": asdict(result.entry), "scale": asdict(result.scale)})
    with replacing(_receipt(stem, options)) as receipt:
        receipt.write_text(text, encoding="ascii")
    return result


def _finished_earlier(path: Path, stem: str, options: SegmentOptions, recipe: str) -> Segmented | None:
    with suppress(OSError, ValueError, KeyError):
        receipt = json.loads(_receipt(stem, options).read_bytes())
        entry = Entry(**receipt["entry"] | {"subject": Subject(**receipt["entry"]["subject"])})
        mask_file = options.out / entry.file
        if receipt["made_from"] == [recipe, _stamp(path), _stamp(mask_file)]:
            return Segmented(entry.subject.image, mask_file, Scale(**receipt["scale"]), EARLIER_RUN, entry)
    return None


def _receipt(stem: str, options: SegmentOptions) -> Path:
    return options.out / RECEIPTS_FOLDER / f"{stem}.json"


def _stamp(path: Path) -> str | None:
    """A text that changes when the file does, found without reading a whole slide."""
    return f"{path.name} {path.stat().st_size} {path.stat().st_mtime_ns}" if path.exists() else None
