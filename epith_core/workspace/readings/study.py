"""How the workspace's readers work, and so what each of them may see."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec

from epith_core.errors import InputError
from epith_core.store.blinding import Blinding
from epith_core.store.tables import Scope
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings import people

STUDY_SETTING = "study"


@dataclass(frozen=True)
class Study:
    independent: bool = False
    """Otherwise the readers work together, everyone sees everything, and the rest of this has no effect."""
    leads: tuple[str, ...] = ()
    hides_model: bool = False
    hides_names: bool = False
    shuffles: bool = False

    def is_led_by(self, reader: str) -> bool:
        return not self.independent or reader in self.leads

    def blinding_of(self, reader: str) -> Blinding | None:
        conditions = self.hides_model, self.hides_names, self.shuffles
        return None if self.is_led_by(reader) else Blinding(reader, True, *conditions, is_imposed=True)


@dataclass(frozen=True)
class Signature:
    """Who stores an outline or a grade, and what it speaks for."""

    name: str
    scope: Scope = Scope.TOGETHER
    blind: bool = False

    @classmethod
    def of(cls, workspace: Workspace, name: str, *, consensus: bool = False) -> Self:
        if workspace.sole_reader is None:
            return cls(name, Scope.CONSENSUS if consensus else Scope.TOGETHER)
        if consensus or name != workspace.sole_reader:
            raise ValueError("A workspace that shows one reader's work stores only her own reading.")
        return cls(name, Scope.INDEPENDENT, workspace.is_blind)

    @classmethod
    def of_import(cls, workspace: Workspace, author: str) -> Self:
        """What comes into one reader's view is her reading, whoever brings it. Nobody knows how it was made."""
        return replace(cls.of(workspace, workspace.sole_reader or author), blind=False)


def current_study(workspace: Workspace) -> Study:
    return msgspec.json.decode(workspace.setting(STUDY_SETTING) or "{}", type=Study)


def save_study(workspace: Workspace, study: Study) -> None:
    leads = tuple(dict.fromkeys(people.known_spelling(workspace, name) for name in study.leads))
    if study.independent and not leads:
        raise InputError("Name at least one lead. Only a lead can see the agreement, and settle disputes.")
    workspace.save_setting(STUDY_SETTING, msgspec.json.encode(replace(study, leads=leads)).decode())


def has_several_readers(workspace: Workspace) -> bool:
    """Someone who works alone is shown nothing about agreement or consensus."""
    return current_study(workspace).independent or (
        len(people.reader_names(workspace)) > 1 and people.is_shared(workspace)
    )


def seen_by(workspace: Workspace, reader: str) -> Workspace:
    """All that this reader may see. Every screen and route starts from it."""
    return workspace.blinded(current_study(workspace).blinding_of(reader))


def as_chosen_by(allowed: Workspace, reader: str) -> Workspace:
    """What she may see, less the model's outlines if she has hidden them."""
    return _without_model(allowed, reader) if people.hides_prediction(allowed, reader) else allowed


def reviewed_by(workspace: Workspace, reader: str, *, consensus: bool, hides_prediction: bool) -> Workspace:
    """What she has before her on Review: even a lead makes her own reading apart from the others'."""
    study = current_study(workspace)
    seen = workspace.blinded(study.blinding_of(reader))
    if consensus:
        if seen.is_blind:
            raise InputError("Only a lead of this study can see or settle the other readings.")
        return seen
    if study.independent and not seen.is_blind:
        seen = workspace.blinded(Blinding(reader))
    return _without_model(seen, reader) if hides_prediction else seen


def readings_of(workspace: Workspace, reader: str | None) -> Workspace:
    """One reader's work in the place of the truth, to import into or to export. With None, nothing changes."""
    if reader is None or workspace.is_blind:
        return workspace
    return workspace.blinded(Blinding(people.known_spelling(workspace, reader)))


def _without_model(workspace: Workspace, reader: str) -> Workspace:
    return workspace.blinded(replace(workspace.blinding or Blinding(reader, hides_others=False), hides_model=True))
