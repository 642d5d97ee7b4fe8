"""The Review screen: the viewer, and a panel beside it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from epith_core.errors import EpithError
from epith_core.masks.chunkwise import has_flags
from epith_core.masks.mask import UNREVIEWED
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Image
from epith_core.ui.context import reviewer_field, workspace
from epith_core.ui.review.approval import approval_panel
from epith_core.ui.review.blind import is_blind
from epith_core.ui.review.events import catch_up
from epith_core.ui.review.grade import grade_panel
from epith_core.ui.review.heading import heading, navigation, reviewed_share
from epith_core.ui.review.history import history_tab, other_drafts
from epith_core.ui.review.outline import outline_tab, prediction_job, scene_for
from epith_core.ui.review.visit import NO_IMAGE, OpenImage, Visit, current_visit
from epith_core.ui.viewer.component import Extras, viewer
from epith_core.ui.viewer.shapes import Shape
from epith_core.ui.widgets.filters import current_filter
from epith_core.ui.widgets.text import plain, show_error
from epith_core.workspace import jobs
from epith_core.workspace.images.library import get_image
from epith_core.workspace.images.originals import open_source

STYLE = Path(__file__).with_name("review.css")
PANEL_WIDTH = 290
ARRIVAL_KEY = "next"
"""A button that every state of this screen has, and that Streamlit forgets on another page."""
TAB_KEY = "review_tab"


def review_screen() -> None:
    visit = current_visit()
    _choose_image(visit)
    try:
        catch_up(visit)
    except EpithError as error:
        visit.toasts.append(str(error))
    st.html(STYLE)
    if visit.image.id == NO_IMAGE:
        _nothing_to_review()
        return
    visit.addresses.add(str(visit.image.id))
    if st.query_params.get("image") != str(visit.image.id):
        st.query_params["image"] = str(visit.image.id)
    with st.container(horizontal=True, key="review"):
        stage, panel = st.container(key="review-stage"), st.container(width=PANEL_WIDTH, key="review-panel")
    try:
        image = get_image(workspace(), visit.image.id)
        open_source(workspace(), image)
    except EpithError as error:
        with stage:
            show_error(error)
            st.page_link("pages/images.py", label="Go to Images", icon=":material/photo_library:")
        with panel:
            navigation(visit)
    else:
        _review(visit, image, stage, panel)
    while visit.toasts:
        st.toast(plain(visit.toasts.pop(0)))


def _choose_image(visit: Visit) -> None:
    wanted, address = current_filter(), st.query_params.get("image")
    if ARRIVAL_KEY not in st.session_state or not visit.queue.ids:
        visit.queue.reload(wanted)
        visit.image.sheet = visit.link.request = None
        visit.addresses.clear()
    if wanted != visit.queue.wanted:
        visit.queue.reload(wanted)
        visit.open_address(None)
    elif address not in visit.addresses:
        visit.open_address(address)
    visit.addresses.add(address)


def _nothing_to_review() -> None:
    filtered = replace(current_filter(), order=ImageFilter().order) != ImageFilter()
    st.info("No image matches the filter on the Images screen." if filtered else "There is nothing to review yet.")
    st.page_link("pages/images.py", label="Go to Images" if filtered else "Add images", icon=":material/photo_library:")


def _review(visit: Visit, image: Image, stage: DeltaGenerator, panel: DeltaGenerator) -> None:
    opened, scene = visit.image, scene_for(image)
    if (job := prediction_job(scene, opened)) and job.state == jobs.State.DONE:
        scene = scene_for(image)  # It may have ended just now.
    draft, mask = scene.desk.state(), scene.desk.working_mask()
    scene.predicted()  # Here once, rather than in each of the tiles that are about to ask for it.
    has_regions = image.is_slide or has_flags(mask, UNREVIEWED)

    def show_viewer(shapes: Sequence[Shape] = ()) -> None:
        waits_for = job.id if job and job.state in jobs.ACTIVE else None
        following = visit.queue.neighbour(image.id, +1)
        extras = Extras(
            shapes, has_regions, opened.sheet is not None, waits_for, scene_for(following) if following else None
        )
        with stage:
            viewer(scene, draft, visit.link, extras)
            if opened.sheet:
                opened.sheet.draw(scene, draft.revision, visit.link)

    # The viewer goes first, unless it has to wait for the measurements that it draws.
    measuring = st.session_state.get(TAB_KEY) == "Measure"
    if not measuring:
        opened.suggestion = None
        show_viewer()
    with panel:
        heading(image, draft, visit.queue)
        navigation(visit)
        grade_panel(image, opened)
        reviewer_field()
        with st.container():
            other_drafts(scene, opened)
            if has_regions:
                reviewed_share(image, mask)
            approval_panel(visit)
        outline, measure, history = st.tabs(["Outline", "Measure", "History"], key=TAB_KEY, on_change="rerun")
        with outline:
            outline_tab(scene, draft, mask, opened, job)
        if history.open:
            with history:
                history_tab(scene, opened)
    if measuring:
        with measure:
            shapes = _measure_tab(image, opened)
        show_viewer(shapes)


def _measure_tab(image: Image, opened: OpenImage) -> Sequence[Shape]:
    from epith_core.ui.grading.panel import Measured, measure_panel  # It loads plotly.

    measured, click, opened.click = Measured(), opened.click, None
    try:
        if is_blind() and image.truth_version_id is None:
            st.info("While the prediction is hidden, only an approved outline can be measured.")
        else:
            measured = measure_panel(image, click)
    except EpithError as error:
        show_error(error)
    opened.suggestion = measured.suggestion
    return measured.shapes
