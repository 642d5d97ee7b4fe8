"""Connections and transactions. Writers take turns, so a write transaction may read, decide and then write."""

import copy
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Self

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, text
from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session

from epith_core.errors import StorageError
from epith_core.store.blinding import Blinding, blinded_engine
from epith_core.store.sqlite import BUSY_TIMEOUT_SECONDS, is_on_local_disk, sqlite_engine, try_journal_mode
from epith_core.store.tables import Table

WRITERS_LOCK_KEY = 0x45706974
WRITERS_POLL_SECONDS = 0.002


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._file = Path(url.database or "")
        self.engine = sqlite_engine(self._file) if self.is_sqlite else _postgresql_engine(url)
        # SQLite's own wait sleeps and retries, which starves some threads for seconds.
        self._writing_thread = threading.Lock()
        self._open = threading.local()
        # Before 3.51.3, a checkpoint of the write-ahead log can lose another process's simultaneous commit.
        self._writing_process = (
            FileLock(f"{self._file}-lock", timeout=BUSY_TIMEOUT_SECONDS, poll_interval=WRITERS_POLL_SECONDS)
            if self.is_sqlite
            else nullcontext()
        )

    def blinded(self, blinding: Blinding) -> Self:
        """The same database, without what the blinding hides. What joins an open write sees as much as that does."""
        blinded = copy.copy(self)
        blinded.engine = blinded_engine(self.engine, blinding)
        return blinded

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A consistent view. On SQLite it can hold up writers, so keep it short."""
        if (open_write := getattr(self._open, "write", None)) is not None:
            yield open_write
            return
        with self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Committed on leaving, or rolled back on an error. What this thread reads or writes meanwhile joins it."""
        if (open_write := getattr(self._open, "write", None)) is not None:
            yield open_write
            open_write.flush()
            return
        lock = f"SELECT pg_advisory_xact_lock({WRITERS_LOCK_KEY})"
        with self._turn_to_write(), self._transaction("BEGIN IMMEDIATE", lock) as session:
            self._open.write = session
            try:
                yield session
            finally:
                self._open.write = None

    @contextmanager
    def write_ahead_log(self) -> Iterator[None]:
        """For while many work at once: a commit flushes the disk once, not four times, and readers hold up nobody.

        Afterwards the database is one file again, which can be copied alone and read on a full disk.
        """
        if not (self.is_sqlite and is_on_local_disk(self._file)):
            yield
            return
        try_journal_mode(self._file, "WAL", BUSY_TIMEOUT_SECONDS)
        try:
            yield
        finally:
            self.close()
            try_journal_mode(self._file, "DELETE", 0)

    def compact(self) -> None:
        """Write the database anew, so that deleted rows remain neither in its free space nor in SQLite's log."""
        try:
            with self._turn_to_write(), self.engine.connect() as connection:
                if not self.is_sqlite:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                    connection.exec_driver_sql(f"VACUUM FULL {', '.join(map(_quoted, Table.metadata.tables))}")
                    return
                connection.exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                    raise StorageError("Another program is reading the database, so its log could not be emptied.")
        except DatabaseError as error:
            raise _unusable(error.orig) from error

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        with self._writing_thread, ExitStack() as held:
            try:
                held.enter_context(self._writing_process)
            except OSError as error:
                raise _unusable(error) from error
            yield

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                session.execute(text(on_sqlite if self.is_sqlite else on_postgresql))
                yield session
        except IntegrityError, ProgrammingError:
            raise
        except DatabaseError as error:
            raise _unusable(error.orig) from error


def _quoted(name: str) -> str:
    return f'"{name}"'


def _unusable(error: BaseException | None) -> StorageError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return StorageError(
        f"The database could not be used: {cause}. Check that it can be reached and that its disk has free space, "
        "then try again. Earlier work is unchanged."
    )


def _postgresql_engine(url: URL) -> Engine:
    try:
        return create_engine(url, pool_pre_ping=True)
    except ImportError as error:
        raise StorageError('PostgreSQL needs its driver: in Epith’s folder, run pip install ".[postgres]".') from error
