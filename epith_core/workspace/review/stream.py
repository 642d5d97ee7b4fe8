"""The one door through which Review stores anything: each command once, whole, and only on what its reader saw."""

from dataclasses import dataclass

from msgspec import Struct
from sqlalchemy.orm import Session

from epith_core.geometry import Box
from epith_core.store.tables import AppliedCommand, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.review.approving import Approve, Withdraw
from epith_core.workspace.review.commands import OutlineCommand, SentId
from epith_core.workspace.review.gestures import AnyGesture
from epith_core.workspace.review.judgements import AnyJudgement
from epith_core.workspace.review.lessons import AnyLessonCommand
from epith_core.workspace.review.restarts import AnyRestart
from epith_core.workspace.review.scene import Scene, Shown

AnyCommand = AnyGesture | AnyRestart | AnyLessonCommand | AnyJudgement | Approve | Withdraw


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
    with workspace.database.read() as session:
        scene = Scene.of(workspace, envelope.shown)
        if repeat := _repeat(session, scene, envelope):
            return repeat
        _checked_revision(session, scene, envelope)
    change = envelope.command.prepare(scene)
    with workspace.database.write() as session:
        now = Scene.of(workspace, envelope.shown)
        if repeat := _repeat(session, now, envelope):
            return repeat
        before, truth = _checked_revision(session, now, envelope), now.image.truth_version_id
        changed = change()
        after = now.desk.state().revision if isinstance(envelope.command, OutlineCommand | Withdraw) else None
        applied = AppliedCommand(
            image_id=now.image.id,
            id=envelope.id,
            reviewer=now.shown.reviewer,
            kind=envelope.command.kind,
            revision=after,
        )
        if isinstance(envelope.command, Approve) and now.image.truth_version_id != truth:
            applied.version_id = now.image.truth_version_id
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
    elif scene.image.truth_version_id is not None and not state.can_undo:
        truth = session.get_one(Version, scene.image.truth_version_id)
        cause = f"{truth.author} approved version {truth.number} of this image while you had it open."
    else:
        cause = "This outline was changed elsewhere while you had it open."
    raise envelope.command.question_if_changed(cause)
