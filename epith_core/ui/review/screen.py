"""The Review screen. The viewer owns the image and stores all work; Streamlit draws settings and details beside it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import streamlit as st

from epith_core.errors import EpithError, MissingError
from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.ui.context import hides_prediction, reviewer, workspace
from epith_core.ui.review.company import company_controls, is_consensus_view
from epith_core.ui.review.history import history_tab, other_drafts
from epith_core.ui.review.outline import chosen_preset, chosen_thresholds, outline_tab
from epith_core.ui.viewer.component import Report, Settings, details_drawn, last_report, viewer, viewer_panel
from epith_core.ui.viewer.marks import Mark
from epith_core.ui.widgets.filters import current_filter, order_box
from epith_core.ui.widgets.tabs import chosen_tab
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.images.library import list_images
from epith_core.workspace.models import current_model
from epith_core.workspace.review.approving import reviewed_pixels
from epith_core.workspace.review.image_state import has_regions
from epith_core.workspace.review.scene import Scene

STYLE = Path(__file__).with_name("review.css")
PANEL_WIDTH = 290


def review_screen() -> None:
    st.html(STYLE)
    report, wanted, consensus = last_report(), current_filter(), is_consensus_view()
    if consensus:
        wanted = replace(wanted, statuses=(ImageStatus.DISPUTED,))
    if report is None and "image" not in st.query_params and not list_images(workspace(), wanted, limit=1):
        _nothing_to_review(wanted)
        return
    model = current_model(workspace()).name
    settings = Settings(reviewer(), consensus, hides_prediction(), model, chosen_preset(), chosen_thresholds(), wanted)
    with st.container(horizontal=True, key="review"):
        with st.container(key="review-stage"):
            viewer(settings, report)
        with st.container(width=PANEL_WIDTH, key="review-panel"):
            viewer_panel()
            scene = _scene(report, settings)
            with st.container():
                company_controls(scene)
            order_box()
            with st.container():
                if report and report.shown is None:
                    st.page_link("pages/images.py", label="Go to Images", icon=":material/photo_library:")
            _details(scene, report)


def _nothing_to_review(wanted: ImageFilter) -> None:
    filtered = replace(wanted, order=ImageFilter().order) != ImageFilter()
    st.info("No image matches the filter on the Images screen." if filtered else "There is nothing to review yet.")
    st.page_link("pages/images.py", label="Go to Images" if filtered else "Add images", icon=":material/photo_library:")


def _scene(report: Report | None, settings: Settings) -> Scene | None:
    """What the viewer reported, with the settings that it is about to take on."""
    if report is None or report.shown is None:
        return None
    shown = replace(
        report.shown, reviewer=settings.reviewer, consensus=settings.consensus, preset=settings.preset, threshold=None
    )
    with suppress(MissingError):
        scene = Scene.of(workspace(), replace(shown, prediction_id=None) if settings.hides_prediction else shown)
        threshold = settings.thresholds.get(scene.prediction.model_hash) if scene.prediction else None
        return replace(scene, shown=replace(scene.shown, threshold=threshold))
    return None


def _details(scene: Scene | None, report: Report | None) -> None:
    marks: list[Mark] = []
    suggestion = None
    with st.container(key="review-details"):
        with st.container():
            if scene:
                other_drafts(scene)
                _reviewed_share(scene)
        tab = chosen_tab("Outline", "Measure", "History", key="review_tab")
        with st.container(key=f"review-{tab.lower()}"):
            if tab == "Outline":
                outline_tab(scene, report.model if report else None)
            elif tab == "History" and scene:
                history_tab(scene)
            elif scene and report:
                from epith_core.ui.grading.panel import measure_panel  # It loads plotly.

                try:
                    marks, suggestion = measure_panel(scene.image, report.selected)
                except EpithError as error:
                    show_error(error)
    details_drawn(scene.image.id if scene else None, marks, suggestion)


def _reviewed_share(scene: Scene) -> None:
    image = scene.image
    if not has_regions(scene.desk, image):
        return
    pixels = reviewed_pixels(scene.desk.working_mask())
    area = f"{pixels / image.mask_size.area:.1%} of the image"
    if image.microns_per_pixel is not None:
        area = f"{pixels * (image.microns_per_pixel * image.mask_downsample / 1000) ** 2:,.2f} mm²"
    st.caption(f":orange[**Only reviewed regions count**]: {area if pixels else 'none yet'}.")
