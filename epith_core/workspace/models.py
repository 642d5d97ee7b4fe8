"""The models that a workspace can use: the shipped ones, and those trained in it or imported."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from safetensors.numpy import save
from sqlalchemy import select

from epith_core.atomic import replacing
from epith_core.errors import InputError, MissingError
from epith_core.networks.card import ModelCard, content_hash, named_cases, read_card
from epith_core.networks.model import read_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.store.tables import StoredModel
from epith_core.workspace.case_marks import case_marker
from epith_core.workspace.home import Workspace

CURRENT_MODEL_SETTING = "current_model"
MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class ModelEntry:
    name: str
    path: Path
    content_hash: str
    compared_with: str | None = None

    @property
    def card(self) -> ModelCard:
        if not self.path.is_file():
            raise MissingError(f"The file of the model {self.name} is missing. Import it again, or delete the model.")
        return _card(self.path, self.content_hash)

    @property
    def named_cases(self) -> tuple[str, ...]:
        """Only a model from an earlier release has any."""
        return _named_cases(self.path, self.content_hash)

    def is_sound(self) -> bool:
        return self.path.is_file() and content_hash(self.path) == self.content_hash

    @property
    def is_shipped(self) -> bool:
        return self.name in SHIPPED_MODELS


def list_models(workspace: Workspace) -> list[ModelEntry]:
    """The shipped ones first, then the others from oldest to newest."""
    return [*map(_shipped, SHIPPED_MODELS), *_stored(workspace)]


def current_model(workspace: Workspace) -> ModelEntry:
    return find_model(workspace, workspace.setting(CURRENT_MODEL_SETTING) or DEFAULT_MODEL)


def switch_model(workspace: Workspace, name: str) -> None:
    workspace.save_setting(CURRENT_MODEL_SETTING, find_model(workspace, name).name)


def find_model(workspace: Workspace, name: str) -> ModelEntry:
    if name in SHIPPED_MODELS:
        return _shipped(name)
    for entry in _stored(workspace):
        if entry.name == name:
            return entry
    names = ", ".join(entry.name for entry in list_models(workspace))
    raise MissingError(f"There is no model named {name}. The models are: {names}.")


def choose_model(workspace: Workspace, name_or_path: str | None) -> ModelEntry:
    """What a `--model` option means. A file joins the workspace, so that its scores can be traced to it."""
    if name_or_path is None:
        return current_model(workspace)
    if name_or_path not in SHIPPED_MODELS and Path(name_or_path).is_file():
        return import_model(workspace, Path(name_or_path))
    return find_model(workspace, name_or_path)


def import_model(workspace: Workspace, path: Path, *, compared_with: str | None = None) -> ModelEntry:
    """Check a model file and copy it in. A name that is taken gets a number, and a damaged copy is mended."""
    from epith_core.networks.model_file import load_model

    model = load_model(path)
    with workspace.lock("models"):
        known = list_models(workspace)
        for entry in known:
            if entry.content_hash == model.content_hash:
                if not entry.is_sound():
                    workspace.save_file(entry.path, path.read_bytes())
                return entry
            if _is_export_of(workspace, entry, model.card, model.content_hash):
                return entry
        wanted = model.card.name.strip()[:MAX_NAME_LENGTH] or "imported"
        taken = {entry.name for entry in known}
        name = next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in taken)
        workspace.save_file(model_path(workspace, model.content_hash), path.read_bytes())
        with workspace.database.write() as session:
            session.add(StoredModel(content_hash=model.content_hash, name=name, compared_with=compared_with))
    return find_model(workspace, name)


def export_model(workspace: Workspace, name: str, target: Path) -> None:
    model = find_model(workspace, name)
    with replacing(target) as partial:
        partial.write_bytes(shareable_content(workspace, model))


def shareable_content(workspace: Workspace, model: ModelEntry) -> bytes:
    """The model's file, under its present name and with no name of a case in it."""
    if not model.is_sound():
        raise MissingError(f"The file of the model {model.name} is missing or damaged. Import it again.")
    if model.is_shipped or (model.card.name == model.name and named_cases(model.path) is None):
        return model.path.read_bytes()
    card = replace(model.card, name=model.name, case_marks=tuple(sorted(case_marks_of(workspace, model))))
    return save(dict(read_model(model.path).weights), card.to_metadata())


def case_marks_of(workspace: Workspace, model: ModelEntry) -> set[str]:
    return {*model.card.case_marks, *map(case_marker(workspace), model.named_cases)}


def check_new_name(workspace: Workspace, name: str) -> None:
    if not name.strip() or name != name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"A model needs a name of 1 to {MAX_NAME_LENGTH} characters, with no space at either end.")
    if any(entry.name == name for entry in list_models(workspace)):
        raise InputError(f"There is already a model named {name}. Choose another name.")


def _is_export_of(workspace: Workspace, entry: ModelEntry, card: ModelCard, file_hash: str) -> bool:
    if entry.is_shipped or entry.name != card.name or not entry.is_sound():
        return False
    return hashlib.sha256(shareable_content(workspace, entry)).hexdigest() == file_hash


def _stored(workspace: Workspace) -> list[ModelEntry]:
    with workspace.database.read() as session:
        rows = session.scalars(select(StoredModel).order_by(StoredModel.created_at)).all()
    return [
        ModelEntry(row.name, model_path(workspace, row.content_hash), row.content_hash, row.compared_with)
        for row in rows
    ]


def model_path(workspace: Workspace, model_hash: str) -> Path:
    return workspace.home / "models" / f"{model_hash}.safetensors"


@lru_cache
def _shipped(name: str) -> ModelEntry:
    return ModelEntry(name, SHIPPED_MODELS[name], content_hash(SHIPPED_MODELS[name]))


@lru_cache
def _card(path: Path, _content_hash: str) -> ModelCard:
    return read_card(path)


@lru_cache
def _named_cases(path: Path, _content_hash: str) -> tuple[str, ...]:
    return tuple(named_cases(path) or ())
