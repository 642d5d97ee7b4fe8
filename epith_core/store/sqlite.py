"""Setting SQLite up so that no commit is lost, on a local disk or a network one."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
from sqlalchemy import URL, Engine, create_engine, event

BUSY_TIMEOUT_SECONDS = 60
KEPT_CONNECTIONS = 32
KEPT_LOG_BYTES = 64 * 1024**2
LOCAL_FILE_SYSTEMS = {"apfs", "btrfs", "ext3", "ext4", "f2fs", "hfs", "ntfs", "overlay", "refs", "tmpfs", "xfs", "zfs"}


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def is_on_local_disk(path: Path) -> bool:
    """A disk of an unknown kind counts as a network disk."""
    path = path.resolve()
    holders = [disk for disk in psutil.disk_partitions(all=True) if path.is_relative_to(disk.mountpoint)]
    # Of two mounts on one folder, the later is in force.
    disk = max(reversed(holders), key=lambda disk: len(disk.mountpoint), default=None)
    return disk is not None and disk.fstype.lower() in LOCAL_FILE_SYSTEMS and "remote" not in disk.opts.split(",")


def sqlite_engine(path: Path) -> Engine:
    options = {"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None}
    engine = create_engine(sqlite_url(path), connect_args=options, pool_size=KEPT_CONNECTIONS, max_overflow=-1)
    is_local = is_on_local_disk(path)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = EXTRA")
        connection.execute(f"PRAGMA journal_size_limit = {KEPT_LOG_BYTES}")
        if not is_local:
            # Two machines cannot share a write-ahead log. This fails while the disk's own machine has one open.
            connection.execute("PRAGMA journal_mode = DELETE")
        # SQLite's own lower() knows only ASCII, and names have accents.
        connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)

    return engine


def try_journal_mode(path: Path, mode: str, wait_seconds: float) -> None:
    """Switch the journal mode if possible. If another connection or a full disk prevents it, no harm is done."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=wait_seconds)) as connection:
        connection.execute(f"PRAGMA journal_mode = {mode}")
