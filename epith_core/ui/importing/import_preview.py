"""Shows what an import would do, and asks what the files leave open."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from epith_core.masks.files.classes import BLACK, EVERY_CLASS, WHITE, ClassRoles, Role, listed
from epith_core.scale import Scale
from epith_core.ui.widgets.lines import show_lines
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.importing.finding import FileKind
from epith_core.workspace.importing.pairing import Pairing
from epith_core.workspace.importing.preview import ImportPreview

MOST_CLASSES_ASKED = 16
_CLASSES_IN_A_ROW = 4


@dataclass(frozen=True)
class Decisions:
    roles: ClassRoles = field(default_factory=ClassRoles)
    complete: bool | None = None


def show_preview(preview: ImportPreview, scale: Scale, case: str | None, key: str) -> Decisions | None:
    """Show the preview and return the user's answers; None while a question is still open."""
    masks = sum(bool(pairing.masks) for pairing in preview.pairings)
    st.markdown(f"**{counted(len(preview.pairings), 'image')}, {counted(masks, 'mask')}.** Nothing is stored yet.")
    if preview.pairings:
        rows = [_row(pairing, scale, case) for pairing in preview.pairings]
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        st.dataframe(rows, column_order=columns, height=min(len(rows), 5) * 35 + 38, row_height=35, placeholder="")
    show_lines(preview.failures, preview.notices)
    if preview.slides_without_scale and not scale.is_stated:
        st.warning(
            f"No scale is stated in {plain(listed(preview.slides_without_scale))}. If you know the magnification, "
            "give it above: a slide's scale fixes how fine its outlines can be."
        )
    roles = _roles(preview, key)
    complete = _completeness(preview, key)
    return None if roles is None else Decisions(roles, complete)


def _row(pairing: Pairing, scale: Scale, case: str | None) -> dict[str, str | None]:
    details, is_new = pairing.details, isinstance(pairing.source, Path)
    microns = details.microns_per_pixel or (scale.microns_per_pixel if is_new else None)
    mask, ignore = (pairing.masks.get(kind) for kind in (FileKind.MASK, FileKind.IGNORE))
    return {
        "Image": pairing.name if is_new else f"{pairing.name} (imported earlier)",
        "Mask or outlines": mask.name if mask else None,
        "Areas to ignore": ignore.name if ignore else None,
        "Grade": details.grade and details.grade.value,
        "Case": details.case or (case if is_new else None),
        "µm per pixel": f"{microns:g}" if microns else None,
    }


def _roles(preview: ImportPreview, key: str) -> ClassRoles | None:
    assumed, counts = ClassRoles().completed(preview.classes), preview.files_by_class
    names = sorted(counts, key=lambda name: (len(name) if name.isdigit() else 99, name))
    unclear = assumed.undecided(names)
    if not unclear and set(names) <= {BLACK, WHITE, "1"}:
        if names:
            st.caption("In the masks, black is other tissue and the rest is epithelium. They will count as approved.")
        return assumed
    if len(names) > MOST_CLASSES_ASKED:
        return _pick_from_many(names, key)
    st.markdown("**What does each class mean?**")
    given = {}
    for place, name in enumerate(names):
        if place % _CLASSES_IN_A_ROW == 0:
            columns = st.columns(_CLASSES_IN_A_ROW)
        role = columns[place % _CLASSES_IN_A_ROW].selectbox(
            f"{_label(name)} :gray[in {counted(counts[name], 'file')}]",
            [role for role in Role if preview.has_outlines or role not in (Role.REVIEWED, Role.LEFT_OUT)],
            index=None if name in unclear else list(Role).index(assumed.of(name)),
            placeholder="Choose",
            key=f"import_class_{key}_{name}",
        )
        if role:
            given[name] = role
    answers = {name: role for name, role in given.items() if name in unclear or role != assumed.of(name)}
    roles = ClassRoles({**ClassRoles(answers).completed(preview.classes).given, **given})
    if still_open := roles.undecided(names):
        st.caption(f"Still to say: {plain(listed(still_open))}.")
        return None
    if len(given) < len(names):
        st.caption("Classes that you leave open count as other tissue.")
    return roles


def _pick_from_many(names: list[str], key: str) -> ClassRoles | None:
    everything = f"All {len(names):,} classes, but for the background"
    chosen = st.multiselect(
        "Which classes are epithelium?",
        [EVERY_CLASS, *names],
        format_func=lambda name: everything if name == EVERY_CLASS else name,
        key=f"import_classes_{key}",
    )
    rest = {} if EVERY_CLASS in chosen else dict.fromkeys(ClassRoles().undecided(names), Role.OTHER)
    return ClassRoles(rest | dict.fromkeys(chosen, Role.EPITHELIUM)) if chosen else None


def _label(name: str) -> str:
    if re.fullmatch(r"#[0-9a-f]{6}", name):
        return f':color[■]{{foreground="{name}"}} {plain(name)}'
    return {BLACK: "Black (0)", WHITE: "White (255)"}.get(name) or plain(f"Value {name}" if name.isdigit() else name)


def _completeness(preview: ImportPreview, key: str) -> bool | None:
    if not preview.has_outlines:
        return None
    answers = {True: "Yes: the rest is other tissue", False: "No: the rest stays unknown"}
    return st.radio(
        "Do the outlines cover all the epithelium?",
        list(answers),
        index=int(preview.has_slide_outlines),
        format_func=answers.__getitem__,
        horizontal=True,
        help="Unknown areas neither train nor score. A file that marks its reviewed regions decides this itself.",
        key=f"import_complete_{key}_{preview.has_slide_outlines}",
    )
