"""Correcting an outline, in a draft. Every change is committed before its call returns.

Boxes are in the mask's grid.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from epith_core.errors import ConflictError, InputError
from epith_core.geometry import Box
from epith_core.masks.chunkwise import combine
from epith_core.masks.mask import (
    ALL_FLAGS,
    EPITHELIUM,
    IGNORED,
    OUTLINE,
    apply_patch,
    blank_mask,
    count_differences,
    replacement,
)
from epith_core.masks.raster import Raster
from epith_core.store import undo_history
from epith_core.store.images import get_image
from epith_core.store.rasters import box_around, copy_raster, delete_raster, load_raster, replace_chunks, save_raster
from epith_core.store.tables import Draft, Image, Reading, Scope, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.majority import Majority, majority_of, read_versions
from epith_core.workspace.readings.study import Signature
from epith_core.workspace.readings.truth import BLANK, Origin, add_versions, get_version, version_mask, withdraw_version
from epith_core.workspace.readings.verdicts import AnyRow, deciding, owner_of, standing_versions

KEPT_APPROVALS = 20
"""So many of a reviewer's latest approvals can be taken back."""
APPROVING = "approve"
"""The tool of the edits that an approval makes on its way, which taking it back undoes."""
FROM = "from "
"""Before what a consensus was started from, as the tool of that edit."""
MAJORITY = "the majority"


class Overruling(ConflictError):
    """An approval would replace a colleague's version that its draft was not begun from."""

    def __init__(self, text: str, version_id: int) -> None:
        super().__init__(text)
        self.version_id = version_id


@dataclass(frozen=True)
class DraftState:
    revision: str
    """Changes whenever the reviewer's working mask does, and never comes back for other pixels."""
    origin: Origin | None
    """None while there is neither a draft nor a truth."""
    can_undo: bool = False
    """Also: there are changes that are not approved."""
    can_redo: bool = False
    changed: Box | None = None
    """Around what the call changed, if anything."""
    awaits_prediction: bool = False
    is_overtaken: bool = False
    """The truth has changed since the draft began."""
    is_majority: bool = False
    """A consensus has not been begun, and would start from the readers' majority."""


@dataclass(frozen=True)
class Desk:
    """One reviewer's work on one image. In a workspace that hides everyone else's, it is independent."""

    workspace: Workspace
    image_id: int
    reviewer: str
    consensus: bool = False
    """She is settling the readings, not making her own."""

    @property
    def signature(self) -> Signature:
        return Signature.of(self.workspace, self.reviewer, consensus=self.consensus)

    def state(self) -> DraftState:
        with self.workspace.database.read() as session:
            image = get_image(session, self.image_id)
            return self._state(session, image, self._draft(session, image))

    def working_mask(self, box: Box | None = None) -> Raster:
        """The draft, else what a draft would begin from. With a `box`, only that part is to be trusted."""
        with self.workspace.database.read() as session:
            image = get_image(session, self.image_id)
            if holder := self._draft(session, image) or self._base(session, image):
                return load_raster(session, holder.raster_id, box)
            majority = self._majority(session)
        return majority.mask(self.workspace).copy() if majority else _blank(image)

    def mask_before_sheet(self, sheet: str) -> Raster:
        """The working mask without the shapes that were last drawn on that sheet."""
        mask = self.working_mask()
        with self.workspace.database.read() as session:
            draft = self._draft(session, get_image(session, self.image_id))
            return undo_history.before_sheet(session, draft, mask, sheet) if draft else mask

    def apply(
        self, tool: str, patch: Raster, *, taken_from: Origin | None = None, sparing: int = 0, sheet: str | None = None
    ) -> DraftState:
        """Apply a patch as one undoable edit, except to pixels that have any of the `sparing` flags.

        Pass `taken_from` when its pixels come from a model's prediction.
        """
        with self.workspace.database.write() as session:
            # A stroke that changes nothing begins no draft, which would end the chance to take an approval back.
            is_begun = self._draft(session, get_image(session, self.image_id)) is not None
            creates = not is_begun and bool(apply_patch(self.working_mask(box_around(patch.chunks)), patch))
            edit = partial(_edit, tool=tool, patch=patch, origin=taken_from, sparing=sparing, sheet=sheet)
            return self._change(edit, creates=creates)

    def start_from(self, mask: Raster | None, origin: Origin, *, tool: str = "start") -> DraftState:
        """Replace the outlines with a prediction's, or with nothing, as one undoable edit.

        The ignored and reviewed areas stay.
        """
        return self._restart(mask, origin, OUTLINE, tool)

    def restore(self, version_id: int) -> DraftState:
        """Make the draft equal to an approved version, as one undoable edit."""
        version = get_version(self.workspace, version_id)
        if version.image_id != self.image_id:
            raise InputError("That version belongs to another image.")
        source = f"the reading of {version.author}" if version.scope != Scope.CONSENSUS else f"version {version.number}"
        return self._restart(version_mask(self.workspace, version_id), Origin.of(version), ALL_FLAGS, FROM + source)

    def start_from_majority(self) -> DraftState:
        with self.workspace.database.read() as session:
            majority = self._majority(session)
        if majority is None:
            raise InputError("No reader has approved an outline of this image.")
        return self._restart(majority.mask(self.workspace), majority.origin, ALL_FLAGS, FROM + MAJORITY)

    def continue_from(self, other_reviewer: str) -> DraftState:
        """Make the draft equal to someone else's, which stays as it is."""
        if other_reviewer not in [draft.reviewer for draft in self.other_drafts()]:
            raise InputError("Those changes are no longer there to continue from.")
        other = replace(self, reviewer=other_reviewer)
        return self._restart(other.working_mask(), other.state().origin or BLANK, ALL_FLAGS)

    def await_prediction(self, awaits: bool) -> None:
        def note(_session: Session, draft: Draft) -> None:
            draft.awaits_prediction = awaits

        self._change(note)

    def undo(self) -> DraftState:
        return self._change(lambda session, draft: undo_history.step(session, draft, -1), creates=False)

    def redo(self) -> DraftState:
        return self._change(lambda session, draft: undo_history.step(session, draft, +1), creates=False)

    def other_drafts(self) -> list[Draft]:
        """Unapproved work on this image under other names."""
        query = self._drafts().filter_by(approved_version_id=None)
        with self.workspace.database.read() as session:
            return list(session.scalars(query.where(Draft.reviewer != self.reviewer, Draft.position > 0)))

    def approve(self, *, despite_version_id: int | None = None) -> Version:
        """Freeze the draft as a version. With no changes, the one on screen stands, unless this makes it a consensus.

        Raises Overruling, unless that is for `despite_version_id`.
        """
        with self.workspace.database.write() as session:
            image, state, signature = get_image(session, self.image_id), self.state(), self.signature
            if state.origin is None:
                raise InputError("There is nothing to approve yet. Start from the prediction or from nothing.")
            if not state.can_undo:
                base = self._base(session, image)
                if base and not (self.consensus and base.scope != Scope.CONSENSUS):
                    return base
                self._restart(self.working_mask(), state.origin, ALL_FLAGS, APPROVING)
            draft = self._draft(session, image)
            assert draft is not None
            self._check_overruling(session, (draft.base_version_id, despite_version_id))
            mask = load_raster(session, draft.raster_id)
            changed = count_differences(undo_history.starting_point(session, draft, mask), mask, EPITHELIUM | IGNORED)
            (version,) = add_versions(
                *(
                    session,
                    [(image, mask)],
                    replace(signature, blind=signature.blind and draft.blind),
                    Origin.of(draft),
                ),
                changed_pixels=changed,
                sources=self._sources(session, draft) if self.consensus else None,
            )
            draft.approved_version_id = version.id
            approved = select(Draft.raster_id).where(
                Draft.reviewer == self.reviewer, Draft.approved_version_id.is_not(None)
            )
            for raster_id in session.scalars(
                approved.order_by(Draft.approved_version_id.desc()).offset(KEPT_APPROVALS)
            ).all():
                delete_raster(session, raster_id)
        return version

    def withdraw(self, version_id: int) -> None:
        """Take an approval back: the earlier truth holds again, and the draft is as it was, with its undo history."""
        with self.workspace.database.write() as session:
            image, draft = get_image(session, self.image_id), self._stored_draft(session)
            if version_id not in [version.id for version in self._rivals(session)][-1:]:
                raise ConflictError("The image has been approved again since.")
            if draft is None or draft.approved_version_id != version_id:
                raise ConflictError("You have changed its outline since, or approved too many others.")
            withdraw_version(session, image, version_id)
            draft.approved_version_id = None
            while undo_history.last_tool(session, draft) == APPROVING:
                undo_history.step(session, draft, -1)

    def _rivals(self, session: Session) -> list[AnyRow]:
        """The versions that an approval from this desk takes the place of, oldest first."""
        standing = standing_versions(session, [self.image_id])
        if self.signature.scope == Scope.INDEPENDENT:
            return [version for version in standing if owner_of(version) == self.reviewer]
        shared = [version for version in deciding(standing) if not self.consensus or version.scope != Scope.INDEPENDENT]
        return sorted(shared, key=lambda version: version.id)

    def _check_overruling(self, session: Session, known_ids: tuple[int | None, ...]) -> None:
        rivals = self._rivals(session)
        if self.signature.scope == Scope.INDEPENDENT or not rivals:
            return
        last, is_disputed = rivals[-1], get_image(session, self.image_id).disputed
        if self.consensus and is_disputed and last.scope != Scope.CONSENSUS:
            return
        if len(rivals) > 1 and is_disputed and last.id != known_ids[-1]:
            raise Overruling("Its readers disagree about this image, and your outline would replace theirs.", last.id)
        if not any(version.id in known_ids for version in rivals):
            text = f"{last.author} approved version {last.number} of this image, which yours was not begun from."
            raise Overruling(text, last.id)

    def _sources(self, session: Session, draft: Draft) -> dict[str, Any]:
        base = draft.base_version_id and session.get_one(Version, draft.base_version_id)
        starts = [tool for tool in undo_history.restart_tools(session, draft) if tool != APPROVING]
        if not starts:
            start = f"version {base.number}" if base else MAJORITY
        elif starts[-1].startswith(FROM):
            start = starts[-1].removeprefix(FROM)
        else:
            start = "the prediction" if draft.origin == "prediction" else "nothing"
        readings = {version.author: version.number for version in read_versions(session, self.image_id)}
        return {"started_from": start, "readings": readings}

    def _restart(self, mask: Raster | None, origin: Origin, flags: int, tool: str = "start") -> DraftState:
        def restart(session: Session, draft: Draft) -> Box | None:
            current = load_raster(session, draft.raster_id)
            draft.awaits_prediction = False
            patch = replacement(current, mask or Raster(current.size), flags)
            return _edit(session, draft, tool, patch, origin, restarts=True)

        return self._change(restart)

    def _change(self, change: Callable[[Session, Draft], Box | None], *, creates: bool = True) -> DraftState:
        with self.workspace.database.write() as session:
            image = get_image(session, self.image_id)
            draft = self._draft(session, image)
            if draft is None and creates:
                draft = self._new_draft(session, image)
            if draft and not self.workspace.is_blind:
                draft.blind = False
            changed = change(session, draft) if draft else None
            return self._state(session, image, draft, changed and changed.intersect(image.mask_size.box))

    def _drafts(self) -> Select[Draft]:
        of_consensus = Draft.scope == Scope.CONSENSUS
        return select(Draft).where(Draft.image_id == self.image_id, of_consensus if self.consensus else ~of_consensus)

    def _stored_draft(self, session: Session) -> Draft | None:
        return session.scalar(self._drafts().filter_by(reviewer=self.reviewer))

    def _draft(self, session: Session, image: Image) -> Draft | None:
        draft = self._stored_draft(session)
        if draft is None or draft.approved_version_id is not None:
            return None
        # A draft with no changes left in it must not hide a newer truth.
        return None if draft.position == 0 and draft.base_version_id != self._base_id(session, image) else draft

    def _base_id(self, session: Session, image: Image) -> int | None:
        """The version that a new draft begins from: the truth or, in a dispute, her own."""
        if image.truth_version_id is None and image.disputed and not self.consensus:
            return session.scalar(select(Reading.version_id).filter_by(image_id=image.id, reviewer=self.reviewer))
        return image.truth_version_id

    def _base(self, session: Session, image: Image) -> Version | None:
        base_id = self._base_id(session, image)
        return None if base_id is None else session.get(Version, base_id)

    def _majority(self, session: Session) -> Majority | None:
        return majority_of(session, self.image_id) if self.consensus else None

    def _new_draft(self, session: Session, image: Image) -> Draft:
        if spent := self._stored_draft(session):
            delete_raster(session, spent.raster_id)
            session.expunge(spent)
        base, signature = self._base(session, image), self.signature
        origin = self._state(session, image, None).origin or BLANK
        raster_id = (
            copy_raster(session, image.id, base.raster_id)
            if base
            else save_raster(session, image.id, self.working_mask())
        )
        draft = Draft(
            image_id=image.id,
            reviewer=self.reviewer,
            scope=signature.scope,
            blind=signature.blind and (base is None or base.blind),
            raster_id=raster_id,
            base_version_id=base and base.id,
        )
        origin.stamp(draft)
        session.add(draft)
        session.flush()
        return draft

    def _state(self, session: Session, image: Image, draft: Draft | None, changed: Box | None = None) -> DraftState:
        if draft is None:
            if base := self._base(session, image):
                return DraftState(f"v{base.id}", Origin.of(base))
            if majority := self._majority(session):
                return DraftState(majority.revision, majority.origin, is_majority=True)
            return DraftState("blank", None)
        from_majority = draft.position == 0 and draft.base_version_id is None and bool(self._majority(session))
        begun = draft.position > 0 or draft.base_version_id is not None or from_majority
        return DraftState(
            revision=f"d{draft.id}.{draft.revision}",
            origin=Origin.of(draft) if begun else None,
            can_undo=draft.position > 0,
            can_redo=draft.position < draft.edit_count,
            changed=changed,
            awaits_prediction=draft.awaits_prediction,
            is_overtaken=draft.base_version_id != self._base_id(session, image),
            is_majority=from_majority,
        )


def _edit(
    session: Session,
    draft: Draft,
    tool: str,
    patch: Raster,
    origin: Origin | None,
    *,
    restarts: bool = False,
    sparing: int = 0,
    sheet: str | None = None,
) -> Box | None:
    mask = load_raster(session, draft.raster_id, box_around(patch.chunks))
    if patch.size != mask.size:
        raise ValueError(f"A patch of {patch.size} does not fit a mask of {mask.size}")
    if sparing:
        patch = combine(lambda wanted, flags: wanted * (flags & sparing == 0), patch, mask)
    replaced = apply_patch(mask, patch)
    if not replaced and not restarts:
        return None
    replace_chunks(session, draft.raster_id, {key: mask.chunks.get(key) for key in replaced})
    undo_history.push_edit(session, draft, tool, replaced, restarts=restarts, sheet=sheet)
    if origin is not None:
        origin.stamp(draft)
    return box_around(replaced)


def _blank(image: Image) -> Raster:
    return blank_mask(image.mask_size, slide=image.is_slide)
