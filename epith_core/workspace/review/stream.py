"""The one door through which Review stores anything: each command once, whole, and only on what its reader saw."""

from dataclasses import dataclass

from msgspec import Struct
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from epith_core.geometry import Box
from epith_core.store.tables import AppliedCommand, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.review.approving import Approve, Withdraw
from epith_core.workspace.review.commands import OutlineCommand, SentId
from epith_core.workspace.review.gestures import AnyGesture
from epith_core.workspace.review.judgements import AnyJudgement
from epith_core.workspace.review.labelling import AnyLabelling
from epith_core.workspace.review.lessons import AnyLessonCommand
from epith_core.workspace.review.restarts import AnyRestart
from epith_core.workspace.review.scene import Scene, Shown

AnyCommand = AnyGesture | AnyLabelling | AnyRestart | AnyLessonCommand | AnyJudgement | Approve | Withdraw


class Envelope(Struct, frozen=True, forbid_unknown_fields=True):
    id: SentId
    shown: Shown
    command: AnyCommand
    revision: str | None = None
    """Of the outline on screen."""
    after: SentId | None = None
    """The last edit that was on screen but not yet answered. The revision that it leads to counts instead."""


@dataclass(frozen=True)
class Receipt:
    scene: Scene
    before: str | None
    after: str | None
    """The outline's revisions around a command that is about it. A repeat knows only the second."""
    changed: Box | None = None


def apply_command(workspace: Workspace, envelope: Envelope) -> Receipt:
    """Raises a Question, and stores nothing, if the command needs its reader's word first."""
    scene = Scene.of(workspace, envelope.shown)
    with scene.workspace.database.read() as session:
        if repeat := _repeat(session, scene, envelope):
            return repeat
        _checked_revision(session, scene, envelope)
    change = envelope.command.prepare(scene)
    with scene.workspace.database.write() as session:
        now = scene.again()
        if repeat := _repeat(session, now, envelope):
            return repeat
        before, is_approval = _checked_revision(session, now, envelope), isinstance(envelope.command, Approve)
        latest_version = select(func.max(Version.id)).filter_by(image_id=now.image.id, author=now.shown.reviewer)
        earlier_version = session.scalar(latest_version) if is_approval else None
        changed = change()
        after = now.desk.state().revision if isinstance(envelope.command, OutlineCommand | Withdraw) else None
        applied = AppliedCommand(
            image_id=now.image.id,
            id=envelope.id,
            reviewer=now.shown.reviewer,
            kind=envelope.command.kind,
            revision=after,
        )
        if is_approval and (made := session.scalar(latest_version)) != earlier_version:
            applied.version_id = made
        session.add(applied)
    return Receipt(now, before, after, changed)


def _repeat(session: Session, scene: Scene, envelope: Envelope) -> Receipt | None:
    applied = session.get(AppliedCommand, (scene.image.id, envelope.id))
    return Receipt(scene, None, applied.revision) if applied else None


def _checked_revision(session: Session, scene: Scene, envelope: Envelope) -> str | None:
    if not isinstance(envelope.command, OutlineCommand):
        return None
    seen, state = envelope.revision, scene.desk.state()
    if envelope.after is not None:
        earlier = session.get(AppliedCommand, (scene.image.id, envelope.after))
        seen = earlier.revision if earlier else None
    if seen == state.revision:
        return seen
    if seen is None and envelope.revision == state.revision:
        cause = "An earlier change of yours to this outline was not stored."
    elif state.is_majority:
        cause = "A reading of this image changed while you had it open."
    elif scene.image.truth_version_id is not None and not state.can_undo:
        truth = session.get_one(Version, scene.image.truth_version_id)
        cause = f"{truth.author} approved version {truth.number} of this image while you had it open."
    else:
        cause = "This outline was changed elsewhere while you had it open."
    raise envelope.command.question_if_changed(cause)
