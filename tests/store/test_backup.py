import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from epith_core.cli import epith
from epith_core.errors import InputError, MissingError, StorageError
from epith_core.geometry import Box
from epith_core.masks.mask import is_epithelium
from epith_core.workspace.backup import back_up, restore
from epith_core.workspace.deletion import delete_images
from epith_core.workspace.home import TOKEN_FILE, Workspace
from epith_core.workspace.images.library import add_image, delete_image, examine, image_ids
from epith_core.workspace.models import import_model
from epith_core.workspace.readings.drafts import Desk
from tests.samples import add_picture, released_model, tissue, write_png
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
    (elsewhere.folder("models") / "cin-grader.json").write_text("{}")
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


def damage(file):
    content = file.read_bytes()
    file.write_bytes(content[:2000] + bytes(500) + content[2500:])


def test_damaged_files_are_named_and_left_out_and_importing_them_again_mends_them(elsewhere, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(epith, list(map(str, arguments)), env={"EPITH_HOME": str(elsewhere.home)})

    first, second = fill(elsewhere)
    image_file = shutil.copy(elsewhere.home / first.location, tmp_path / "again.png")
    model_file = released_model(tmp_path / "old.safetensors", first)
    import_model(elsewhere, model_file).path.unlink()
    damage(elsewhere.home / first.location)
    (elsewhere.folder("cache") / f"{'0' * 64}.tif").write_bytes(b"the viewing copy of a slide that is read in place")
    (elsewhere.folder("holidays") / "beach.jpg").write_bytes(b"not Epith's")
    assert back_up(elsewhere, tmp_path / "1.zip").lost_files == ["The model old", first.name]
    assert zipfile.ZipFile(tmp_path / "1.zip").namelist() == [second.location, "epith.db"]
    assert (run("import", image_file).exit_code, run("models", "import", model_file).exit_code) == (0, 0)
    assert run("backup", tmp_path / "2.zip").exit_code == 0


def test_a_restore_names_what_is_damaged_in_the_backup_and_replaces_what_is_damaged_here(elsewhere, tmp_path):
    with zipfile.ZipFile(RELEASED / "0001.zip") as whole, zipfile.ZipFile(tmp_path / "cut.zip", "w") as archive:
        cut, left_over, _ = whole.namelist()
        for name in whole.namelist():
            archive.writestr(name, whole.read(name)[: -9 if name == cut else None])
        archive.close()
        damage(Path(whole.extract(left_over, elsewhere.home)))
        assert len(restore(elsewhere, tmp_path / "cut.zip").lost_files) == 1
        assert (elsewhere.home / left_over).read_bytes() == whole.read(left_over)
    assert not (elsewhere.home / cut).exists()


def test_a_database_with_a_zeroed_page_is_not_backed_up(elsewhere, tmp_path):
    fill(elsewhere)
    elsewhere.close()
    with closing(sqlite3.connect(elsewhere.home / "epith.db")) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'grades'").fetchone()
    with (elsewhere.home / "epith.db").open("rb+") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    with pytest.raises(StorageError, match="damaged"):
        back_up(elsewhere, tmp_path / "out" / "backup.zip")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("command", ["backup b.zip", "export metrics m.csv", "export masks m", "models"])
@pytest.mark.parametrize("files", [[], ["epith.db"]])
def test_commands_that_only_read_make_no_workspace(command, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (home := tmp_path / "unmounted").mkdir()
    for name in files:
        (home / name).touch()
    result = CliRunner().invoke(epith, command.split(), env={"EPITH_HOME": str(home)})
    assert "compact" in result.output if command == "models" else isinstance(result.exception, MissingError)
    assert list(tmp_path.iterdir()) == [home]
    assert [(file.name, file.stat().st_size) for file in home.iterdir()] == [(name, 0) for name in files]


def test_of_two_backups_to_one_name_the_later_fails(elsewhere, tmp_path):
    add_picture(elsewhere)
    with pytest.raises(InputError, match="already exists"):
        back_up(elsewhere, tmp_path / "out" / "a.zip", lambda _: back_up(elsewhere, tmp_path / "out" / "a.zip"))
    assert [zipfile.is_zipfile(file) for file in (tmp_path / "out").iterdir()] == [True]


STOPPED_AT = """
import os, signal, sys
from epith_core.cli import main
from epith_core.workspace import backup
setattr(backup, sys.argv.pop(1), lambda *_: os.kill(os.getpid(), signal.SIGTERM))
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_a_request_to_stop_leaves_no_file_behind(tmp_path):
    home, out = tmp_path / "home", tmp_path / "out"
    for arguments in ["replace_rows", "restore", RELEASED / "0001.zip"], ["_publish", "backup", out / "a.zip"]:
        environment = os.environ | {"EPITH_HOME": str(home)}
        assert subprocess.run([sys.executable, "-c", STOPPED_AT, *arguments], env=environment).returncode == 143
    assert [*home.glob("originals/*"), *home.glob("scratch/*"), *out.iterdir()] == []


def test_a_backup_after_a_deletion_lacks_the_case_on_either_database(workspace, elsewhere, tmp_path):
    first, second = fill(workspace)
    delete_images(workspace, [first.id])
    back_up(workspace, tmp_path / "backup.zip")
    restore(elsewhere, tmp_path / "backup.zip")
    assert image_ids(elsewhere) == [second.id]
    assert not all_rows(elsewhere.database)["case_splits"]
