"""After a deletion, no byte of the workspace gives the image or its case away."""

import json
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import psutil
import pytest

from epith_core.errors import InputError, MissingError, StorageError
from epith_core.geometry import Box
from epith_core.store.images import ImageFilter
from epith_core.workspace import jobs
from epith_core.workspace.deletion import delete_images, finish_deletion
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.measurements_csv import queue_measurements
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.grading.grader import last_training, train_grader, was_trained_on
from epith_core.workspace.grading.measuring_job import queue_measuring
from epith_core.workspace.images.library import all_images, set_case
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.images.thumbnails import thumbnail
from epith_core.workspace.importing.uploads import upload_folder
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.models import find_model, import_model
from epith_core.workspace.predictions import outlining
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.report import metrics_table, trained_image_ids
from epith_core.workspace.training.splits import case_splits
from tests.samples import add_picture, released_model
from tests.store.contents import all_rows, paint

CASE, FORMER_CASE, STEM, BIRTH_DATE = "H27-004711", "H27-004171", "Łódź-biopsy-9931", "1961-03-17"


def found_in(folder, traces):
    """Each file's path and bytes are searched, and so is what an archive holds."""
    contents = {}
    for file in filter(lambda file: file.is_file(), folder.rglob("*")):
        contents[file] = str(file).encode() + file.read_bytes()
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                contents[file] += b"".join(map(archive.read, archive.namelist()))
    return {(file.name, name) for file, content in contents.items() for name, each in traces.items() if each in content}


def test_nothing_of_a_deleted_case_is_left_and_the_rest_is_untouched(workspace, epith, tmp_path):
    details = {"width": 160, "height": 120, "with_truth": True, "mpp": 1.0, "grade": "CIN1"}
    kept = add_picture(workspace, "kept.png", seed=1, case="kept", **details)
    kept_chunks = {row[-1] for row in all_rows(workspace.database)["chunks"]}
    with workspace.database.write_ahead_log():
        image = add_picture(workspace, f"{STEM}.png", case=FORMER_CASE, own_columns={"born": BIRTH_DATE}, **details)
        case_splits(workspace)
        set_case(workspace, [image.id], CASE)
        image = all_images(workspace)[1]
        case_splits(workspace)
        paint(Desk(workspace, image.id, "reviewer-a"), Box(3, 5, 70, 41))
        chunks = {row[-1] for row in all_rows(workspace.database)["chunks"]} - kept_chunks
        old = import_model(workspace, released_model(tmp_path / "old.safetensors", image))
        outlining.predict_image(workspace, old, kept.id)
        train_grader(workspace)
        grader = workspace.home / "models" / "cin-grader.json"
        grader.write_text(json.dumps(json.loads(grader.read_text()) | {"cases": [f"case:{CASE}", "case:kept"]}))
        queue_measuring(workspace, image)
        queue_measurements(workspace, ImageFilter(), "Measurements")
        queue_export(workspace, ExportRequest(Format.NNUNET, Source.TRUTH, ImageFilter()), "Everything")
        while run_next(workspace, "files"):
            pass
        queue_export(workspace, ExportRequest(Format.PNG, Source.TRUTH, ImageFilter(search=CASE)), "Not yet begun")
        original = workspace.home / image.location
        upload_folder(workspace, "a" * 32).mkdir(parents=True)
        shutil.copy(original, upload_folder(workspace, "a" * 32) / "renamed.png")
        with closing(sqlite3.connect(workspace.home / "epith.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(workspace.folder("backups") / "schema-0001-20270101.db")])
            # Not every build of SQLite wipes what it frees.
            connection.execute("PRAGMA secure_delete = OFF")
            connection.executescript(
                f"INSERT INTO settings VALUES ('x', '{CASE * 900}'); DELETE FROM settings WHERE key = 'x'"
            )
        traces = {text: text.encode() for text in (CASE, FORMER_CASE, "biopsy-9931", BIRTH_DATE, image.content_hash)}
        traces |= {"pixels": original.read_bytes()[2000:2064], "small": thumbnail(workspace, image, outlined=False)}
        traces |= {f"mask {number}": chunk for number, chunk in enumerate(chunks)}
        assert {name for _, name in found_in(workspace.home, traces)} == set(traces)

        printed = epith("delete", "--case", CASE, "--yes")
        assert not found_in(workspace.home, traces)
    assert all(words in printed for words in ("Images deleted: 1", "Earlier backups", "weights", "Exports"))
    assert not list(workspace.home.glob("scratch/exports/*"))
    assert [each.id for each in all_images(workspace)] == [kept.id]
    assert metrics_table(workspace).query("model == 'old'").trained_on_case.tolist() == [True]
    assert was_trained_on(workspace, last_training(workspace), kept)
    epith("backup", tmp_path / "later" / "backup.zip")
    assert not found_in(tmp_path / "later", traces)


def test_a_released_model_is_exported_without_names_and_still_knows_its_cases(workspace, epith, tmp_path):
    image, other = add_picture(workspace, case=CASE), add_picture(workspace, seed=1, case="other")
    old = import_model(workspace, released_model(tmp_path / "old.safetensors", image))
    exported = tmp_path / "out" / "shared.safetensors"
    epith("models", "export", "old", exported)
    assert not found_in(exported.parent, {"case": CASE.encode(), "hash": image.content_hash.encode()})
    assert import_model(workspace, exported) == old
    epith("models", "delete", "old", "--yes")
    delete_images(workspace, [image.id])
    sibling = add_picture(workspace, seed=2, case=CASE)
    import_model(workspace, exported)
    assert trained_image_ids(workspace, find_model(workspace, "old")) == {sibling.id} != {other.id}


def test_the_command_deletes_nothing_on_a_doubt(workspace, epith):
    for seed, name in enumerate(["a.png", "a.png", "b.png"]):
        add_picture(workspace, name, width=40, height=30, seed=seed)
    epith("delete", status=2)
    assert "b.png" in epith("delete", "b.png", status=1)
    with pytest.raises(InputError, match="fits 2 images"):
        epith("delete", "b.png", "a.png", "--yes")
    with pytest.raises(MissingError, match="no case named"):
        epith("delete", "b.png", "--case", "7", "--yes")
    assert len(all_images(workspace)) == 3


def test_an_open_file_is_closed_first_and_one_that_stays_is_reported_and_removed_later(workspace, slide, epith):
    epith("import", slide)
    (image,) = all_images(workspace)
    source = open_source(workspace, image)
    source.read(Box(0, 0, 8, 8))

    def open_originals():
        return [file for file in psutil.Process().open_files() if image.content_hash in file.path]

    def refuse(path):
        assert not open_originals()
        raise PermissionError(13, "Another program is using it")

    assert open_originals()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epith_core.workspace.images.originals.SECONDS_TO_CLOSE", 0)
        patch.setattr("epith_core.workspace.images.originals.shutil", type("Held", (), {"rmtree": refuse}))
        with pytest.raises(StorageError, match=r"not complete.*Another program"):
            delete_images(workspace, [image.id])
    finish_deletion(workspace)
    assert not found_in(workspace.home, {"hash": image.content_hash.encode()})


def test_a_running_job_cannot_write_the_name_afterwards_and_goes_on(workspace, monkeypatch):
    image, begun = add_picture(workspace, f"{STEM}.png", width=40, height=30), threading.Event()

    def slow_job(_workspace, job):
        job.result["failures"] = [f"{image.name} failed.", "other.png failed."]
        begun.set()
        while True:
            job.report(0.5, image.name)
            begun.wait()

    def work():
        with workspace.lock("worker-predict"):
            run_next(workspace, "predict")

    monkeypatch.setattr(outlining, "run_job", slow_job)
    job, worker = outlining.queue_prediction(workspace), threading.Thread(target=work, daemon=True)
    worker.start()
    assert begun.wait(60)
    delete_images(workspace, [image.id])
    worker.join()
    job = jobs.get_job(workspace, job.id)
    assert (job.state, job.message, job.result) == ("queued", "", {"failures": ["other.png failed."]})
