"""Bring a database to this release's schema."""

from sqlalchemy import inspect, text

from epith_core.paths import APP_ROOT
from epith_core.store.database import Database

SCHEMA_REVISION = "0001"


def stored_revision(database: Database) -> str | None:
    with database.read() as session:
        if not inspect(session.connection()).has_table("alembic_version"):
            return None
        revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
        return revision


def upgrade(database: Database) -> None:
    """Run the migrations in one transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(APP_ROOT / "db").replace("%", "%%"))
    with database.engine.connect() as connection:
        if database.is_sqlite:
            # With foreign keys on, rebuilding a table silently deletes its children. The pragma must precede BEGIN.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.detach()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        connection.commit()
