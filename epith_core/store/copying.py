"""Whole copies of a database. A snapshot is an SQLite file whatever it was taken from, so it fits either kind."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import JSON, Connection, MetaData, Table, delete, func, insert, select

from epith_core.errors import StorageError
from epith_core.store import migrations
from epith_core.store.database import Database
from epith_core.store.sqlite import sqlite_url

ROWS_AT_ONCE = 1000


def take_snapshot(database: Database, path: Path) -> None:
    """Write the database as it is at one moment, and at its own schema, to a new file."""
    if database.is_sqlite:
        _copy_pages(database, path)
        return
    with closing(Database(sqlite_url(path))) as snapshot:
        migrations.upgrade(snapshot, migrations.stored_revision(database) or "base")
        with database.read() as source, snapshot.write() as target:
            replace_rows(source.connection(), target.connection())


def replace_rows(source: Connection, target: Connection) -> None:
    """Make the target's tables equal to the source's. Both are at the same revision."""
    source_tables, target_tables = _tables(source), _tables(target)
    shared = [name for name in target_tables if name in source_tables]
    for name in reversed(shared):
        target.execute(delete(target_tables[name]))
    for name in shared:
        table = target_tables[name]
        rows = source.execute(select(source_tables[name]).execution_options(yield_per=ROWS_AT_ONCE))
        for part in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in part])
        if target.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            target.execute(select(func.setval(func.pg_get_serial_sequence(name, column.name), func.max(column))))


def _tables(connection: Connection) -> dict[str, Table]:
    """The tables that the database really has, which may be of an older schema. Parents come first."""
    metadata = MetaData()
    metadata.reflect(connection)
    for table in metadata.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type.none_as_null = True
    return {table.name: table for table in metadata.sorted_tables}


def _copy_pages(database: Database, path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as target, database.read() as session:
            # Writers may wait for this copy, so it does not wait for the disk. Whoever keeps the file flushes it.
            target.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            source = session.connection().connection.driver_connection
            assert isinstance(source, sqlite3.Connection)
            source.backup(target)
        with closing(sqlite3.connect(path)) as target:
            # The copy inherits the write-ahead log, which its own disk may not support without this locking mode.
            target.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise StorageError(f"The database could not be copied: {error}. Check that the disk has free space.") from error
