"""The form on the Images screen by which files come in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from epith_core.errors import EpithError
from epith_core.masks.files.classes import listed
from epith_core.progress import Report
from epith_core.scale import MAGNIFICATIONS, Scale
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.importing.plan_view import ask_about_conflicts, show_plan
from epith_core.ui.importing.questions import ask_about_classes, ask_about_masks, ask_how_to_read
from epith_core.ui.importing.upload_zone import upload_zone
from epith_core.ui.readers.whose import import_target
from epith_core.ui.widgets.lines import show_lines
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.home import storage_errors
from epith_core.workspace.images.library import image_ids
from epith_core.workspace.importing.job import Agreement, queue_import
from epith_core.workspace.importing.places import allowed_folders, allowed_path
from epith_core.workspace.importing.plan import Plan, Verdict
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sample import SAMPLE
from epith_core.workspace.importing.uploads import discard_uploads, upload_folder

_PLANS_KEPT = 4
"""One for each round of questions."""


@dataclass
class Pending:
    """Files that have arrived and are not yet imported."""

    uploads: list[str] = field(default_factory=list)
    on_server: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    planner: Planner = field(default_factory=lambda: Planner(workspace(), estimates_scales=False))
    plans: dict[str, Plan] = field(default_factory=dict)
    """Those of the latest choices, by all that they rest on."""
    is_shown: bool = False
    on_screen: set[str] = field(default_factory=set)
    """The images and conflicts of the plan that was last drawn."""
    key: str = field(default_factory=lambda: uuid4().hex)
    """Part of its widgets' keys, so that one import's case, scale and classes are not taken for the next one's."""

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
        with fields:
            scale, case = _fields(pending)
        _server_folder_box(pending)
        if pending.uploads or pending.on_server:
            _decide(pending, scale, case)


def is_plan_shown() -> bool:
    return _pending().is_shown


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
        key=f"import_magnification_{pending.key}",
    )
    microns = second.number_input(
        "µm per pixel",
        value=None,
        step=0.05,
        format="%g",
        placeholder="From the file",
        help="If you know it. It replaces the file's own scale, and gives lengths and areas in microns.",
        key=f"import_microns_{pending.key}",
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
            pending.on_server, pending.plans = [allowed_path(typed)], {}
        except EpithError as error:
            show_error(error)


def _decide(pending: Pending, scale: Scale | None, case: str | None) -> None:
    request, bar = replace(pending.request, scale=scale or Scale(), case=case), st.empty()
    if not (pending.is_shown or pending.on_server or pending.failures) and scale is not None:
        glance = _plan(pending, request, bar, decode=False)
        if glance.is_plain:
            _start(pending, request, glance, None)
    pending.is_shown = True
    with st.container(border=True, key="import-preview"):
        # Each answer can change the questions after it, and all of them change the plan above.
        view = st.container()
        with st.container():
            if not _plan(pending, request, bar).has_only_images:
                pending.planner.workspace = import_target(pending.key)
        request = ask_how_to_read(request, _plan(pending, request, bar).questions, pending.key)
        with_classes = ask_about_classes(request, _plan(pending, request, bar).questions, pending.key)
        request = with_classes or request
        request = ask_about_masks(request, _plan(pending, request, bar).questions, pending.key)
        plan = _plan(pending, request, bar)
        with view:
            show_lines(pending.failures, [])
            show_plan(plan)
            _warn_of_slides_without_scale(plan.questions.slides_without_scale)
        agreement = Agreement.to(plan, ask_about_conflicts(plan, pending.key))
        _buttons(pending, request, plan, agreement, is_ready=bool(plan.images and scale and with_classes))


def _buttons(pending: Pending, request: ImportRequest, plan: Plan, agreement: Agreement, *, is_ready: bool) -> None:
    # An upload that ends, or a case that is typed, can change the plan in the very run that brings the click.
    seen = pending.on_screen
    pending.on_screen = {each.image.content_hash for each in plan.images}
    pending.on_screen |= {change.key for change in plan.changes(Verdict.CONFLICT)}
    with st.container(horizontal=True):
        if st.button("Import", type="primary", disabled=not is_ready) and is_ready:
            if pending.on_screen <= seen:
                _start(pending, request, plan, agreement)
            st.caption("The plan has just changed. Look it over, and press Import again.")
        if st.button("Discard"):
            discard_uploads(workspace(), pending.uploads)
            _start_afresh()


def _warn_of_slides_without_scale(slides: list[str]) -> None:
    if slides:
        st.warning(
            f"No scale is stated in {plain(listed(slides))}. If you know the magnification, "
            "give it above: a slide's scale fixes how fine its outlines can be."
        )


def _plan(pending: Pending, request: ImportRequest, bar: DeltaGenerator, *, decode: bool = True) -> Plan:
    # Masks may arrive while their images are still being imported.
    key = repr((request, decode, pending.planner.workspace.blinding, len(image_ids(workspace()))))
    plan = pending.plans.pop(key, None)
    if plan is None:
        with workspace().staging() as scratch:
            plan = pending.planner.plan(request, scratch, _sparing(bar), decode=decode)
        bar.empty()
    pending.plans = dict([*pending.plans.items(), (key, plan)][-_PLANS_KEPT:])
    return plan


def _sparing(bar: DeltaGenerator) -> Report:
    """Redraws the bar once for each hundredth, not for each of ten thousand files."""
    shown = -1.0

    def progress(share: float, _name: str) -> None:
        nonlocal shown
        if share > shown + 0.01:
            shown = share
            bar.progress(share, "Checking the files")

    return progress


def _start(pending: Pending, request: ImportRequest, plan: Plan, agreement: Agreement | None) -> None:
    title = f"Importing {counted(len(plan.images), 'image')}"
    if reader := pending.planner.workspace.sole_reader:
        title += f" as read by {reader}"
    queue_import(pending.planner.workspace, request, reviewer(), title, pending.uploads, agreement)
    _start_afresh()


def _start_afresh() -> None:
    st.session_state.pending_import = Pending()
    st.rerun()
