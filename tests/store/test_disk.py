"""Full disks, network disks, and what a crash leaves behind."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from sqlalchemy import event, text

from epith_core.errors import StorageError
from epith_core.masks.mask import EPITHELIUM, operation
from epith_core.workspace.backup import back_up
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import add_image, examine, image_ids
from epith_core.workspace.readings.drafts import Desk
from tests.samples import add_picture, patch_of, tissue, write_png
from tests.store.contents import all_files, all_rows, fill

HOLD_STAGING = """
import sys
from epith_core.workspace.home import Workspace
with Workspace.open().staging() as folder:
    (folder / "half").write_text("written")
    print(folder, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def disk_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    with closing(Workspace.open()) as opened:
        yield opened


@contextmanager
def files_limited_to(size_bytes):
    """The system then refuses longer writes, as it does on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_an_edit_that_does_not_fit_is_refused_whole_and_can_be_sent_again(disk_workspace):
    fill(disk_workspace)
    image = add_picture(disk_workspace, width=600, height=600)
    desk = Desk(disk_workspace, image.id, "reviewer-a")
    speckles = np.random.default_rng(0).random(image.size.box.shape) < 0.5
    patch = patch_of(image.size, image.size.box, speckles, operation(set_=EPITHELIUM))
    before, engine = all_rows(disk_workspace.database), disk_workspace.database.engine

    def no_more_pages(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(engine, "checkout", no_more_pages)
    with pytest.raises(StorageError, match=r"disk is full.*Earlier work is unchanged"):
        desk.apply("brush", patch)
    assert all_rows(disk_workspace.database) == before
    event.remove(engine, "checkout", no_more_pages)
    engine.dispose()
    desk.apply("brush", patch)
    assert np.array_equal(desk.working_mask().read(), speckles)


def test_an_import_or_a_backup_that_does_not_fit_leaves_nothing_behind(disk_workspace, tmp_path):
    fill(disk_workspace)
    large = examine(disk_workspace, write_png(tmp_path / "large.png", tissue(700, 600)[0]))
    before = all_rows(disk_workspace.database), all_files(disk_workspace.home / "originals")
    with files_limited_to(100_000):
        with pytest.raises(StorageError, match="Earlier work is unchanged"):
            add_image(disk_workspace, large, author="importer", batch="tests")
        with pytest.raises(StorageError, match="free space"):
            back_up(disk_workspace, tmp_path / "backups" / "backup.zip")
    with files_limited_to(0), closing(Workspace.open()) as reopened:
        assert len(image_ids(reopened)) == 2
    assert (all_rows(disk_workspace.database), all_files(disk_workspace.home / "originals")) == before
    assert all_files(disk_workspace.home / "scratch") == all_files(tmp_path / "backups") == {}


def test_a_full_disk_is_called_that(disk_workspace):
    with pytest.raises(StorageError, match=r"the disk is full\. Free some space"), disk_workspace.staging():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_files_that_a_crash_left_are_cleared_but_not_those_in_use(disk_workspace):
    command = [sys.executable, "-c", HOLD_STAGING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        Workspace.open().close()
        assert len(list(disk_workspace.home.glob("scratch/*/half"))) == 1
        other.kill()
    Workspace.open().close()
    assert list((disk_workspace.home / "scratch").iterdir()) == []


def journal_mode(workspace):
    with workspace.database.read() as session:
        return session.scalar(text("PRAGMA journal_mode"))


@pytest.mark.parametrize(
    ("kind", "options", "mode"),
    [("ext4", "rw", "wal"), ("nfs4", "rw", "delete"), ("unheard-of", "rw", "delete"), ("NTFS", "rw,remote", "delete")],
)
def test_the_write_ahead_log_is_used_only_on_a_local_disk_and_only_meanwhile(
    disk_workspace, tmp_path, monkeypatch, kind, options, mode
):
    disks = [
        SimpleNamespace(mountpoint=tmp_path.anchor, fstype="ext4", opts="rw"),
        SimpleNamespace(mountpoint=str(tmp_path.resolve()), fstype=kind, opts=options),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    with disk_workspace.database.write_ahead_log():
        disk_workspace.save_setting("key", "value")
        assert journal_mode(disk_workspace) == mode
    assert (journal_mode(disk_workspace), disk_workspace.setting("key")) == ("delete", "value")


def test_a_folder_copied_to_a_network_disk_after_a_crash_keeps_its_last_commit(disk_workspace, tmp_path, monkeypatch):
    with disk_workspace.database.write_ahead_log():
        disk_workspace.save_setting("key", "value")
        copy = shutil.copytree(disk_workspace.home, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [])
    with closing(Workspace.open(copy)) as moved:
        assert (journal_mode(moved), moved.setting("key")) == ("delete", "value")
