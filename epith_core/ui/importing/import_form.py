"""The form on the Images screen by which files come in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from epith_core.errors import EpithError
from epith_core.progress import Progress
from epith_core.scale import MAGNIFICATIONS, Scale
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.importing.import_preview import Decisions, show_preview
from epith_core.ui.importing.upload_zone import upload_zone
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.home import storage_errors
from epith_core.workspace.images.library import image_ids
from epith_core.workspace.importing.job import queue_import
from epith_core.workspace.importing.pairing import plan_import
from epith_core.workspace.importing.places import allowed_folders, allowed_path
from epith_core.workspace.importing.preview import ImportPreview, preview_import
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sample import SAMPLE
from epith_core.workspace.importing.uploads import discard_uploads, upload_folder


@dataclass
class Pending:
    """Files that have arrived and are not yet imported."""

    uploads: list[str] = field(default_factory=list)
    on_server: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    preview: ImportPreview | None = None
    images_there: int = 0
    """How many images the workspace had when the preview was made."""
    key: str = field(default_factory=lambda: uuid4().hex)
    """Part of its widgets' keys, so that one import's case and classes are not taken for the next one's."""

    @property
    def request(self) -> ImportRequest:
        uploaded = (upload_folder(workspace(), token) for token in self.uploads)
        return ImportRequest(tuple(filter(Path.exists, uploaded)), on_server=tuple(self.on_server))


def import_form() -> None:
    """Plain images are imported as soon as they arrive. Anything that needs a look is previewed first."""
    pending = _pending()
    with st.container(key="import-form"):
        zone, fields = st.columns([5, 4], vertical_alignment="center")
        with zone:
            for upload in upload_zone():
                pending.uploads.append(upload.token)
                pending.failures += upload.failures
                pending.preview = None
        with fields:
            scale, case = _fields(pending)
        _server_folder_box(pending)
        if pending.uploads or pending.on_server:
            _decide(pending, scale, case)


def sample_button() -> None:
    help_text = (
        "A small piece of skin from OpenSlide's test data (CC0, 2 MB). It is downloaded from openslide.cs.cmu.edu."
    )
    if not st.button("Download a sample", icon=":material/download:", help=help_text):
        return
    token = uuid4().hex
    try:
        with st.spinner("Downloading"), storage_errors():
            path = SAMPLE.save_in(upload_folder(workspace(), token))
    except EpithError as error:
        show_error(error)
        return
    queue_import(workspace(), ImportRequest((path,)), reviewer(), "Importing the sample", [token])
    st.rerun()


def _pending() -> Pending:
    pending: Pending = st.session_state.setdefault("pending_import", Pending())
    return pending


def _fields(pending: Pending) -> tuple[Scale | None, str | None]:
    """Ask for the scale and the case. The scale is None while what is typed is invalid."""
    first, second, third = st.columns(3)
    magnification = first.selectbox(
        "Magnification",
        MAGNIFICATIONS,
        index=None,
        format_func="×{:g}".format,
        placeholder="From the file",
        help="For images whose file gives no scale. If this is empty too, it is estimated from the tissue.",
        key="import_magnification",
    )
    microns = second.number_input(
        "µm per pixel",
        value=None,
        step=0.05,
        format="%g",
        placeholder="From the file",
        help="If you know it. It replaces the file's own scale, and gives lengths and areas in microns.",
        key="import_microns",
    )
    case = third.text_input(
        "Case",
        placeholder="None",
        help="Images of one case are never split between training and testing.",
        key=f"import_case_{pending.key}",
    )
    try:
        return Scale(microns, magnification), case.strip() or None
    except EpithError as error:
        show_error(error)
        return None, case


def _server_folder_box(pending: Pending) -> None:
    folders = allowed_folders()
    if not folders:
        return
    with st.expander("Use slides that are already on the server"), st.form("server-folder", border=False):
        st.caption(f"They are read where they are, not copied. Epith may read: {plain(', '.join(map(str, folders)))}")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Folder or file", str(folders[0]))
            if not st.form_submit_button("Look there"):
                return
        try:
            pending.on_server, pending.preview = [allowed_path(typed)], None
        except EpithError as error:
            show_error(error)


def _decide(pending: Pending, scale: Scale | None, case: str | None) -> None:
    bar = st.empty()
    # Masks may arrive while their images are still being imported.
    images_there = len(image_ids(workspace()))
    if pending.preview is None or pending.images_there != images_there:
        bar.progress(0.0, "Checking the files")
        pending.preview = preview_import(plan_import(workspace(), pending.request), _sparing(bar))
        pending.preview.failures[:0] = pending.failures
        pending.images_there = images_there
        bar.empty()
        if scale is not None and not (pending.on_server or pending.failures) and pending.preview.is_plain(scale):
            _start(pending, pending.preview, scale, case, Decisions())
    preview = pending.preview
    with st.container(border=True, key="import-preview"):
        decisions = show_preview(preview, scale or Scale(), case, pending.key)
        with st.container(horizontal=True):
            is_ready = bool(preview.pairings and scale and decisions)
            if st.button("Import", type="primary", disabled=not is_ready) and scale and decisions:
                _start(pending, preview, scale, case, decisions)
            if st.button("Discard"):
                discard_uploads(workspace(), pending.uploads)
                _start_afresh()


def _sparing(bar: DeltaGenerator) -> Progress:
    """Redraws the bar once for each hundredth, not for each of ten thousand files."""
    shown = 0.0

    def progress(share: float) -> None:
        nonlocal shown
        if share > shown + 0.01:
            shown = share
            bar.progress(share, "Checking the files")

    return progress


def _start(pending: Pending, preview: ImportPreview, scale: Scale, case: str | None, decisions: Decisions) -> None:
    request = replace(pending.request, scale=scale, case=case, roles=decisions.roles, complete=decisions.complete)
    title = f"Importing {counted(len(preview.pairings), 'image')}"
    queue_import(workspace(), request, reviewer(), title, pending.uploads, preview.notices)
    _start_afresh()


def _start_afresh() -> None:
    st.session_state.pending_import = Pending()
    st.rerun()
