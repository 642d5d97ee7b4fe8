"""Bring a database to this release's schema. Revisions are numbered 0001, 0002 and so on."""

from contextlib import closing

from sqlalchemy import event, inspect, text
from sqlalchemy.exc import IntegrityError, ProgrammingError

from epith_core.errors import StorageError
from epith_core.paths import APP_ROOT
from epith_core.store.database import Database

SCHEMA_REVISION = "0007"
SCRIPTS = APP_ROOT / "db"


def stored_revision(database: Database) -> str | None:
    """The database's schema revision; None if it is empty. One from a newer release is refused."""
    with database.read() as session:
        if not inspect(session.connection()).has_table("alembic_version"):
            return None
        revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and not (revision.isdigit() and revision <= SCHEMA_REVISION):
        raise StorageError(
            f"This data was written by a newer release of Epith (schema {revision}; this release knows up to "
            f"{SCHEMA_REVISION}). Install the newer release to open it. Nothing was changed."
        )
    return revision


def upgrade(database: Database, revision: str = "head") -> None:
    """Run the migrations in one transaction: all of them take effect, or none."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with closing(Database(database.engine.url)) as own:
        if own.is_sqlite:
            # With foreign keys on, rebuilding a table silently deletes its children. The pragma must precede BEGIN.
            event.listen(own.engine, "connect", lambda connection, _: connection.execute("PRAGMA foreign_keys = OFF"))
        try:
            with own.write() as session:
                config.attributes["connection"] = session.connection()
                command.upgrade(config, revision)
                if own.is_sqlite and session.execute(text("PRAGMA foreign_key_check")).first():
                    raise StorageError("The upgrade would leave rows without their owner. Nothing was changed.")
        except (IntegrityError, ProgrammingError) as error:
            cause = str(error.orig).partition("\n")[0]
            raise StorageError(f"The database could not be set up: {cause}. Nothing was changed.") from error
