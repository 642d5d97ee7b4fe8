import os
import sqlite3
import threading
import zipfile
from contextlib import closing
from itertools import count

import pytest
from click.testing import CliRunner

from epith_core.cli import epith
from epith_core.errors import InputError, MissingError, StorageError
from epith_core.geometry import Box
from epith_core.masks.mask import is_epithelium
from epith_core.workspace.backup import back_up, restore
from epith_core.workspace.home import TOKEN_FILE, Workspace
from epith_core.workspace.images.library import add_image, delete_image, examine, image_ids
from epith_core.workspace.readings.drafts import Desk
from tests.samples import add_picture, tissue, write_png
from tests.store.contents import all_files, all_rows, fill, paint
from tests.store.record_release import RELEASED


@pytest.fixture
def elsewhere(tmp_path):
    """A second, empty workspace on SQLite."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EPITH_DATABASE_URL", raising=False)
        opened = Workspace.open(tmp_path / "elsewhere")
    with closing(opened):
        yield opened


def test_a_restore_brings_back_every_row_and_file_and_work_goes_on(workspace, elsewhere, tmp_path):
    _, second = fill(elsewhere)
    (elsewhere.folder("models") / "abc.safetensors").write_bytes(b"weights")
    (elsewhere.home / TOKEN_FILE).write_text("secret")
    back_up(elsewhere, tmp_path / "backup.zip")
    workspace.save_setting("reviewer", "someone who only started the app")
    assert restore(workspace, tmp_path / "backup.zip").image_count == 2
    assert all_rows(workspace.database) == all_rows(elsewhere.database)
    for folder in ("originals", "models"):
        assert all_files(workspace.home / folder) == all_files(elsewhere.home / folder) != {}
    assert not (workspace.home / TOKEN_FILE).exists()
    assert add_picture(workspace, seed=9, with_truth=True).id > second.id
    assert Desk(workspace, second.id, "reviewer-b").redo().changed is not None


@pytest.fixture
def as_in_the_app(workspace):
    with workspace.database.write_ahead_log():
        yield


def test_a_backup_taken_during_edits_is_one_moment_of_them(workspace, as_in_the_app, elsewhere, tmp_path):
    desk = Desk(workspace, add_picture(workspace, width=1100, height=400).id, "reviewer-a")
    acknowledged, begun, stop = [], threading.Event(), threading.Event()

    def edit():
        for row in count():
            paint(desk, Box(0, row, 1100, row + 1))
            acknowledged.append(row)
            begun.set()
            if stop.is_set():
                return

    editor = threading.Thread(target=edit)
    editor.start()
    assert begun.wait(60)
    done_before = len(acknowledged)
    try:
        back_up(workspace, tmp_path / "backup.zip")
    finally:
        stop.set()
        editor.join()
    restore(elsewhere, tmp_path / "backup.zip")
    saved = is_epithelium(Desk(elsewhere, desk.image_id, "reviewer-a").working_mask().read())
    strokes = len(all_rows(elsewhere.database)["edits"])
    assert strokes >= done_before
    assert saved[:strokes].all()
    assert not saved[strokes:].any()


def test_an_image_deleted_during_a_backup_is_left_out_whole(workspace, elsewhere, tmp_path):
    first, second = fill(workspace)

    def delete_at_the_start(share):
        if share == 0:
            delete_image(workspace, first.id)

    assert back_up(workspace, tmp_path / "backup.zip", delete_at_the_start).lost_files == []
    restore(elsewhere, tmp_path / "backup.zip")
    assert image_ids(elsewhere) == [second.id]
    assert all_rows(elsewhere.database) == all_rows(workspace.database)


def test_a_restore_never_replaces_data(workspace):
    add_picture(workspace)
    before = all_rows(workspace.database), all_files(workspace.home)
    with pytest.raises(InputError, match="already has data"):
        restore(workspace, RELEASED / "0001.zip")
    assert (all_rows(workspace.database), all_files(workspace.home)) == before


def test_data_that_arrives_during_a_restore_is_not_replaced_either(workspace):
    with pytest.raises(InputError, match="already has data"):
        restore(workspace, RELEASED / "0001.zip", lambda _share: add_picture(workspace, "arrived.png"))
    assert len(image_ids(workspace)) == 1


def changed_backup(folder, *, sql="", extra_name=None):
    with zipfile.ZipFile(RELEASED / "0001.zip") as archive:
        archive.extractall(folder / "parts")
        names = archive.namelist()
    with closing(sqlite3.connect(folder / "parts" / "epith.db")) as connection:
        connection.executescript(sql)
    with zipfile.ZipFile(folder / "changed.zip", "w") as archive:
        for name in names:
            archive.write(folder / "parts" / name, name)
        if extra_name:
            archive.writestr(extra_name, "stray")
    return folder / "changed.zip"


def assert_refused(workspace, backup, reason):
    before = all_files(workspace.home.parent)
    with pytest.raises((InputError, StorageError), match=reason) as refusal:
        restore(workspace, backup)
    assert backup.name in str(refusal.value)
    assert all_files(workspace.home.parent) == before


@pytest.mark.parametrize(
    "name", ["../stray", "models/../../stray", "models\\..\\..\\stray", "C:/stray", "ABSOLUTE", TOKEN_FILE, "locks/a"]
)
def test_a_backup_cannot_put_files_outside_the_data_folders(name, elsewhere, tmp_path):
    backup = changed_backup(tmp_path, extra_name=name.replace("ABSOLUTE", str(tmp_path / "stray")))
    assert_refused(elsewhere, backup, "no place in a workspace")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("UPDATE images SET location = '../stray.png'", "no place in a workspace"),
        ("UPDATE images SET content_hash = '../../stray' || id", "damaged"),
        ("UPDATE alembic_version SET version_num = '9000'", "newer release"),
        ("DROP TABLE alembic_version", "damaged"),
    ],
)
def test_a_backup_with_an_unfit_database_is_refused(sql, reason, elsewhere, tmp_path):
    assert_refused(elsewhere, changed_backup(tmp_path, sql=sql), reason)


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:-500], lambda whole: whole[:900] + b"rot" + whole[903:], lambda _: b""]
)
def test_a_damaged_backup_is_refused(damage, elsewhere, tmp_path):
    (tmp_path / "damaged.zip").write_bytes(damage((RELEASED / "0001.zip").read_bytes()))
    assert_refused(elsewhere, tmp_path / "damaged.zip", "not a whole Epith backup")


def test_the_commands_say_what_a_backup_lacks_and_replace_no_earlier_one(elsewhere, tmp_path):
    def run(home, *arguments):
        return CliRunner().invoke(epith, arguments, env={"EPITH_HOME": str(home)})

    first, _ = fill(elsewhere)
    (elsewhere.home / first.location).unlink()
    outside = examine(elsewhere, write_png(tmp_path / "outside.png", tissue(seed=5)[0]))
    add_image(elsewhere, outside, author="importer", batch="tests", in_place=True)
    target = elsewhere.home / "own" / "backup.zip"
    for result in run(elsewhere.home, "backup", str(target)), run(tmp_path / "new", "restore", str(target)):
        assert result.exit_code == 1
        assert "Images: 3" in result.output
        assert "Registered in place: 1" in result.output
        assert f"{first.name}: its file was missing" in result.output
    assert not (tmp_path / "new" / "own").exists()
    assert os.name == "nt" or target.stat().st_mode & 0o077 == 0
    assert "already exists" in str(run(elsewhere.home, "backup", str(target)).exception)
    assert isinstance(run(tmp_path / "mistyped", "backup", str(tmp_path / "empty.zip")).exception, MissingError)
