import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, select, text

from epith_core.errors import InputError, StorageError
from epith_core.store import migrations
from epith_core.store.database import Database
from epith_core.store.sqlite import sqlite_url
from epith_core.store.tables import Image, Job, Reading, StoredPrediction, Table, Version
from epith_core.workspace.backup import restore
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model
from epith_core.workspace.readings.verdicts import settle
from tests.store.contents import all_files, all_rows, fill
from tests.store.record_release import RELEASED, describe

SCRIPTS = ScriptDirectory(str(migrations.SCRIPTS))
REVISIONS = [script.revision for script in SCRIPTS.walk_revisions()]
REBUILD_IMAGES = """
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("images", recreate=recreate) as batch:
        batch.add_column(sa.Column("stain", sa.String()))
"""


@pytest.fixture
def next_release(workspace, tmp_path, monkeypatch):
    """Adds a migration with the given body, as a later release would."""

    def install(body):
        scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "db")
        header = (
            f'import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = "9000", "{REVISIONS[0]}"\n'
        )
        (scripts / "versions" / "next.py").write_text(f"{header}def upgrade():{body}")
        monkeypatch.setattr(migrations, "SCRIPTS", scripts)
        monkeypatch.setattr(migrations, "SCHEMA_REVISION", "9000")

    return install


def image_columns(database):
    return {column["name"] for column in inspect(database.engine).get_columns("images")}


def assert_as_recorded(workspace, revision):
    found = describe(workspace)
    if revision < "0006":
        # Reviewer B had graded a piece CIN3. It is labelled in a version of hers, and the image keeps that grade.
        first, second = found["images"]
        assert (list(first.pop("labels")), second.pop("labels")) == (["CIN3"], {})
        assert first["versions"].pop(0) == first["versions"][0] | {"number": 3, "author": "reviewer-b"}
        assert first["grades"].pop(0) == first["grades"][0] | {"piece_x": None, "piece_y": None}
    assert found == json.loads((RELEASED / f"{revision}.json").read_bytes())


def test_the_migrations_give_exactly_the_tables(workspace):
    assert SCRIPTS.get_heads() == [migrations.SCHEMA_REVISION]
    with workspace.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []
        if workspace.database.is_sqlite:
            # Alembic does not compare this, and a batch rebuild drops it unless it is given again.
            fresh_ids = session.scalars(text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"))
            tables = Table.metadata.sorted_tables
            assert set(fresh_ids) == {table.name for table in tables if table.kwargs.get("sqlite_autoincrement")}


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_workspace_of_each_released_schema_opens_with_all_its_work(revision, tmp_path):
    with zipfile.ZipFile(RELEASED / f"{revision}.zip") as archive:
        archive.extractall(tmp_path)
    with closing(Workspace.open(tmp_path)) as opened:
        assert_as_recorded(opened, revision)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_backup_of_each_released_schema_restores_with_all_its_work(revision, workspace):
    restore(workspace, RELEASED / f"{revision}.zip")
    assert_as_recorded(workspace, revision)


def test_scales_of_the_first_schema_claim_no_origin_that_it_did_not_record(workspace):
    restore(workspace, RELEASED / "0001.zip")
    with workspace.database.read() as session:
        images = session.scalars(select(Image).order_by(Image.id)).all()
        assert [(image.scale.origin, image.scale_checked) for image in images] == [
            ("unrecorded", False),
            ("assumed", False),
        ]
        assert session.scalars(select(StoredPrediction.scale_origin)).all() == ["unrecorded"]


def test_an_own_model_named_as_a_newly_shipped_one_stays_in_use_under_a_free_name(tmp_path):
    with zipfile.ZipFile(RELEASED / "0001.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "epith.db")) as old, old:
        for statement in (
            "INSERT INTO models (content_hash, name, created_at) VALUES ('ab', 'accurate', '2026-01-01')",
            "INSERT INTO models (content_hash, name, created_at) VALUES ('cd', 'accurate-2', '2026-01-02')",
            "INSERT OR REPLACE INTO settings VALUES ('current_model', 'accurate')",
            "UPDATE predictions SET model_name = 'accurate'",
            "UPDATE versions SET origin_model_name = 'accurate'",
            """UPDATE jobs SET parameters = '{"request": {"name": "mine", "baseline": "accurate"}}'""",
        ):
            assert old.execute(statement).rowcount
    with closing(Workspace.open(tmp_path)) as opened, opened.database.read() as session:
        assert (current_model(opened).name, current_model(opened).content_hash) == ("accurate-3", "ab")
        for column in (StoredPrediction.model_name, Version.origin_model_name):
            assert set(session.scalars(select(column))) == {"accurate-3"}
        assert session.scalar(select(Job.parameters)) == {"request": {"name": "mine", "baseline": "accurate-3"}}


def test_released_work_becomes_the_readings_of_its_authors_and_no_verdict_changes(tmp_path):
    with zipfile.ZipFile(RELEASED / "0001.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "epith.db")) as old, old:
        # As the release wrote them: each line repeats the grade or the note before it, whoever's that was.
        lines = [("A", "CIN1", ""), ("A", "CIN1", "of A"), ("B", "CIN1", "of B"), ("C", "CIN2", "of B")]
        insert = "INSERT INTO grades (image_id, reviewer, grade, note, imported, created_at) VALUES (3, ?, ?, ?, 0, ?)"
        old.executemany(insert, [(*line, "2026-01-01") for line in lines])
        old.execute("UPDATE images SET grade = 'CIN2' WHERE id = 3")
        old.execute("UPDATE grades SET reviewer = 'reviewer-a' WHERE piece_x = 40")
        old.execute("UPDATE grades SET grade = 'CIN3' WHERE image_id = 2")
        verdicts = old.execute("SELECT id, truth_version_id, grade FROM images").fetchall()
    with closing(Workspace.open(tmp_path)) as opened, opened.database.write() as session:
        readings = select(Reading.__table__).order_by(Reading.image_id, Reading.reviewer)
        migrated = session.execute(readings).all()
        images = session.scalars(select(Image).order_by(Image.id)).all()
        assert [(image.id, image.truth_version_id, image.grade) for image in images] == verdicts
        for image in images:
            settle(session, image)
        assert [(image.id, image.truth_version_id, image.grade) for image in images] == verdicts
        assert session.execute(readings).all() == migrated
    assert [row[1:5] for row in migrated] == [
        ("importer", 1, None, ""),
        ("reviewer-a", 2, "CIN3", "Line one,\nline two"),
        ("A", None, "CIN1", "of A"),
        ("B", None, None, "of B"),
        ("C", None, "CIN2", ""),
    ]


def test_an_upgrade_saves_the_database_first_and_a_rebuilt_table_keeps_its_children(workspace, next_release):
    fill(workspace)
    before = all_rows(workspace.database)
    next_release(REBUILD_IMAGES)
    for _ in range(2):
        with closing(Workspace.open()) as upgraded:
            assert "stain" in image_columns(upgraded.database)
            assert all_rows(upgraded.database) == before
    (saved,) = (workspace.home / "backups").iterdir()
    with closing(Database(sqlite_url(saved))) as snapshot:
        assert migrations.stored_revision(snapshot) == REVISIONS[0]
        assert all_rows(snapshot) == before


def test_an_upgrade_that_fails_half_way_changes_nothing(workspace, next_release):
    fill(workspace)
    before = all_rows(workspace.database)
    next_release(REBUILD_IMAGES + '    op.execute("UPDATE versions SET image_id = image_id + 100")')
    with pytest.raises(StorageError, match="Nothing was changed"):
        Workspace.open()
    assert all_rows(workspace.database) == before
    assert "stain" not in image_columns(workspace.database)
    assert migrations.stored_revision(workspace.database) == REVISIONS[0]


@pytest.mark.parametrize("revision", ["9000", "0000abcdef"])
def test_a_workspace_from_a_newer_release_is_refused_untouched(workspace, revision):
    fill(workspace)
    with workspace.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = :revision"), {"revision": revision})
    (workspace.folder("scratch", "staging-left") / "file").touch()
    before = all_files(workspace.home), all_rows(workspace.database)
    with pytest.raises(StorageError, match="newer release"):
        Workspace.open()
    assert (all_files(workspace.home), all_rows(workspace.database)) == before


def test_a_damaged_database_file_is_refused_untouched(tmp_path):
    (tmp_path / "epith.db").write_bytes(b"not a database" * 100)
    before = all_files(tmp_path)
    with pytest.raises(StorageError, match="not a database"):
        Workspace.open(tmp_path)
    assert all_files(tmp_path) == before


@pytest.mark.parametrize("url", ["mysql://user:hidden@127.0.0.1/epith", "hidden"])
def test_an_unusable_database_url_is_explained_without_its_password(url, tmp_path, monkeypatch):
    monkeypatch.setenv("EPITH_DATABASE_URL", url)
    with pytest.raises(InputError, match="postgresql://") as refusal:
        Workspace.open(tmp_path)
    assert "hidden" not in str(refusal.value)
