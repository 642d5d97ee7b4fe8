"""Renaming and deleting a workspace's own models, and taking the names of cases out of older ones."""

import hashlib

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from epith_core.errors import ConflictError, InputError
from epith_core.networks.card import named_cases
from epith_core.store.tables import Job, StoredModel, Table
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs import ACTIVE
from epith_core.workspace.models import (
    CURRENT_MODEL_SETTING,
    ModelEntry,
    current_model,
    find_model,
    list_models,
    model_path,
    shareable_content,
)
from epith_core.workspace.training.job import claim_name

# The pairs of columns in which rows record a model.
_REFERENCES = (("model_hash", "model_name"), ("origin_model_hash", "origin_model_name"))


def rename_model(workspace: Workspace, name: str, new_name: str) -> None:
    """Its predictions, and so its rows in the metrics, follow."""
    with workspace.lock("models"), workspace.database.write() as session:
        model = _own_idle_model(workspace, session, name)
        if new_name == name:
            return
        claim_name(workspace, new_name)
        if current_model(workspace) == model:
            workspace.save_setting(CURRENT_MODEL_SETTING, new_name)
        _record_as(session, model, model.content_hash, new_name)


def delete_model(workspace: Workspace, name: str) -> None:
    """Its scores stay in the metrics."""
    with workspace.lock("models"):
        with workspace.database.write() as session:
            model = _own_idle_model(workspace, session, name)
            if current_model(workspace) == model:
                raise ConflictError(f"{name} is in use. Switch to another model first.")
            session.execute(delete(StoredModel).filter_by(content_hash=model.content_hash))
        model.path.unlink(missing_ok=True)


def strip_case_names(workspace: Workspace) -> None:
    """Rewrite the models that an earlier release made. Each keeps its weights and predictions, under a new hash."""
    with workspace.lock("models"):
        for model in list_models(workspace):
            if model.is_shipped or not model.is_sound() or named_cases(model.path) is None:
                continue
            content = shareable_content(workspace, model)
            new_hash = hashlib.sha256(content).hexdigest()
            workspace.save_file(model_path(workspace, new_hash), content)
            with workspace.database.write() as session:
                _record_as(session, model, new_hash, model.name)
        listed = {model.path for model in list_models(workspace)}
        for unlisted in set(workspace.home.glob("models/*.safetensors")) - listed:
            if len(unlisted.stem) == 64:  # Named by its hash, so Epith put it there.
                unlisted.unlink()


def _own_idle_model(workspace: Workspace, session: Session, name: str) -> ModelEntry:
    model = find_model(workspace, name)
    if model.is_shipped:
        raise InputError(f"{name} comes with Epith, and cannot be renamed or deleted.")
    for job in session.scalars(select(Job).where(Job.state.in_(ACTIVE))):
        request = job.parameters.get("request", {}) if job.kind == "train" else {}
        if name in (job.parameters.get("model"), request.get("name"), request.get("baseline")):
            raise ConflictError(f"{name} is needed by the job “{job.title}”. Let it finish, or cancel it.")
    return model


def _record_as(session: Session, model: ModelEntry, new_hash: str, new_name: str) -> None:
    old_hash = model.content_hash
    session.execute(update(StoredModel).filter_by(content_hash=old_hash).values(content_hash=new_hash, name=new_name))
    session.execute(update(StoredModel).filter_by(compared_with=old_hash).values(compared_with=new_hash))
    for table in Table.metadata.sorted_tables:
        for hash_column, name_column in _REFERENCES:
            if hash_column in table.c:
                values = {hash_column: new_hash} | ({name_column: new_name} if name_column in table.c else {})
                session.execute(update(table).where(table.c[hash_column] == old_hash).values(values))
