"""Correcting a truth. Each reviewer has one draft an image; every change is committed before its call returns.

Boxes are in the mask's grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select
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
from epith_core.store.tables import Draft, Image, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.truth import BLANK, Origin, add_version, get_version, version_mask, withdraw_truth

KEPT_APPROVALS = 20
"""So many of a reviewer's latest approvals can be taken back."""
APPROVING = "approve"
"""The tool of the edits that an approval makes on its way, which taking it back undoes."""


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


@dataclass(frozen=True)
class Desk:
    """One reviewer's work on one image."""

    workspace: Workspace
    image_id: int
    reviewer: str

    def state(self) -> DraftState:
        with self.workspace.database.read() as session:
            image = get_image(session, self.image_id)
            return self._state(session, image, self._draft(session, image))

    def working_mask(self, box: Box | None = None) -> Raster:
        """The draft, else the latest truth, else a blank. With a `box`, only that part is to be trusted."""
        with self.workspace.database.read() as session:
            image = get_image(session, self.image_id)
            holder = self._draft(session, image) or _truth(session, image)
            return load_raster(session, holder.raster_id, box) if holder else _blank(image)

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
        return self._restart(version_mask(self.workspace, version_id), Origin.of(version), ALL_FLAGS)

    def continue_from(self, other_reviewer: str) -> DraftState:
        """Make the draft equal to someone else's, which stays as it is."""
        other = Desk(self.workspace, self.image_id, other_reviewer)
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
        query = select(Draft).filter_by(image_id=self.image_id, approved_version_id=None)
        with self.workspace.database.read() as session:
            return list(session.scalars(query.where(Draft.reviewer != self.reviewer, Draft.position > 0)))

    def approve(self, *, despite_version_id: int | None = None) -> Version:
        """Freeze the draft as the image's truth. With no changes, the present truth stands.

        Raises ConflictError if a newer truth than the draft's base exists, unless it is `despite_version_id`.
        """
        with self.workspace.database.write() as session:
            image = get_image(session, self.image_id)
            draft, truth = self._draft(session, image), _truth(session, image)
            if draft is None or draft.position == 0:
                if truth is None:
                    raise InputError("There is nothing to approve yet. Start from the prediction or from nothing.")
                return truth
            if truth is not None and truth.id not in (draft.base_version_id, despite_version_id):
                raise ConflictError(
                    f"{truth.author} approved version {truth.number} of this image after you began your changes."
                )
            mask = load_raster(session, draft.raster_id)
            changed = count_differences(undo_history.starting_point(session, draft, mask), mask, EPITHELIUM | IGNORED)
            version = add_version(session, image, mask, self.reviewer, Origin.of(draft), changed)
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
            if image.truth_version_id != version_id:
                raise ConflictError("The image has been approved again since.")
            if draft is None or draft.approved_version_id != version_id:
                raise ConflictError("You have changed its outline since, or approved too many others.")
            withdraw_truth(session, image)
            draft.approved_version_id = None
            while undo_history.last_tool(session, draft) == APPROVING:
                undo_history.step(session, draft, -1)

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
            changed = change(session, draft) if draft else None
            return self._state(session, image, draft, changed and changed.intersect(image.mask_size.box))

    def _stored_draft(self, session: Session) -> Draft | None:
        return session.scalar(select(Draft).filter_by(image_id=self.image_id, reviewer=self.reviewer))

    def _draft(self, session: Session, image: Image) -> Draft | None:
        draft = self._stored_draft(session)
        if draft is None or draft.approved_version_id is not None:
            return None
        # A draft with no changes left in it must not hide a newer truth.
        return None if draft.position == 0 and draft.base_version_id != image.truth_version_id else draft

    def _new_draft(self, session: Session, image: Image) -> Draft:
        if spent := self._stored_draft(session):
            delete_raster(session, spent.raster_id)
            session.expunge(spent)
        truth = _truth(session, image)
        raster_id = (
            copy_raster(session, image.id, truth.raster_id) if truth else save_raster(session, image.id, _blank(image))
        )
        draft = Draft(
            image_id=image.id, reviewer=self.reviewer, raster_id=raster_id, base_version_id=image.truth_version_id
        )
        (Origin.of(truth) if truth else BLANK).stamp(draft)
        session.add(draft)
        session.flush()
        return draft

    def _state(self, session: Session, image: Image, draft: Draft | None, changed: Box | None = None) -> DraftState:
        if draft is None:
            truth = _truth(session, image)
            return DraftState(f"v{truth.id}", Origin.of(truth)) if truth else DraftState("blank", None)
        begun = draft.position > 0 or draft.base_version_id is not None
        return DraftState(
            revision=f"d{draft.id}.{draft.revision}",
            origin=Origin.of(draft) if begun else None,
            can_undo=draft.position > 0,
            can_redo=draft.position < draft.edit_count,
            changed=changed,
            awaits_prediction=draft.awaits_prediction,
            is_overtaken=draft.base_version_id != image.truth_version_id,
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


def _truth(session: Session, image: Image) -> Version | None:
    return None if image.truth_version_id is None else session.get(Version, image.truth_version_id)


def _blank(image: Image) -> Raster:
    return blank_mask(image.mask_size, slide=image.is_slide)
