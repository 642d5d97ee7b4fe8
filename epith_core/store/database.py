"""Connections and transactions. Writers take turns, so a write transaction may read, decide and then write."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session

from epith_core.errors import StorageError

BUSY_TIMEOUT_SECONDS = 60
WRITERS_LOCK_KEY = 0x45706974


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        # SQLite's own wait sleeps and retries, which starves some threads for seconds.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A consistent view. On SQLite it holds up writers, so keep it short."""
        with self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Committed on leaving, or rolled back on an error. Do not open another transaction inside it."""
        lock = f"SELECT pg_advisory_xact_lock({WRITERS_LOCK_KEY})"
        with self._writer, self._transaction("BEGIN IMMEDIATE", lock) as session:
            yield session

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                session.execute(text(on_sqlite if self.is_sqlite else on_postgresql))
                yield session
        except (IntegrityError, ProgrammingError):
            raise
        except DatabaseError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StorageError(
                f"The database could not be used: {cause}. Check that it can be reached and that its disk has "
                "free space, then try again. Earlier work is unchanged."
            ) from error


def _postgresql_engine(url: URL) -> Engine:
    try:
        return create_engine(url, pool_pre_ping=True)
    except ImportError as error:
        raise StorageError('PostgreSQL needs its driver: pip install "epith[postgres]".') from error


def _sqlite_engine(url: URL) -> Engine:
    # The rollback journal, not WAL: it works on network disks and leaves one file to copy.
    engine = create_engine(
        url, connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None}, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Connection) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # Leaving WAL would rewrite a file that a newer release may own.
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            connection.execute("PRAGMA journal_mode = TRUNCATE")
        # SQLite's own lower() knows only ASCII, and names have accents.
        connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)

    return engine
