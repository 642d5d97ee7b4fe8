"""The choices of the Export screen, and the link to a finished export."""

from dataclasses import replace
from urllib.parse import urlencode

import streamlit as st

from epith_core.errors import EpithError, InputError
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Job
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.server.links import route_url
from epith_core.ui.widgets.numbers import number_box
from epith_core.ui.widgets.text import counted, show_error
from epith_core.workspace.exporting.exporter import LACKED
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.request import (
    CROP_FORMATS,
    SOURCES,
    ExportRequest,
    Format,
    Source,
)
from epith_core.workspace.exporting.selection import count_for
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model, list_models

FORMATS = {
    Format.PNG: ("PNG masks", "White on black, with unknown areas in a folder of their own."),
    Format.LABELS: ("Label PNGs", "The same, with a value and a colour for each kind and grade."),
    Format.GEOJSON: ("QuPath outlines", "GeoJSON. Open the image in QuPath and drop the file on it."),
    Format.OVERLAY: ("Overlay pictures", "Outlines on the tissue, with a scale bar, for a paper or a talk."),
    Format.NNUNET: (
        "nnU-Net training set",
        "At one scale, split by case, with the grades. Slides are cut into their reviewed regions.",
    ),
    Format.TILES: ("Tiles", "Squares of epithelium with their masks, to train a classifier."),
    Format.SEGMENTS: ("Straightened segments", "Vertical stretches of each strip, base down, to train a classifier."),
}
SOURCE_NAMES = {Source.TRUTH: "Approved truth", Source.PREDICTION: "Prediction", Source.BOTH: "Both"}
CROP_SOURCE_NAMES = SOURCE_NAMES | {Source.BOTH: "The truth, or else the prediction"}


def masks_form(seen: Workspace, wanted: ImageFilter, wanted_count: int) -> None:
    left, right = st.columns([3, 2])
    chosen = left.radio(
        "Format",
        list(FORMATS),
        format_func=lambda each: FORMATS[each][0],
        captions=[caption for _, caption in FORMATS.values()],
        key="export_format",
    )
    with right:
        source = st.radio(
            "Outlines",
            SOURCES[chosen],
            format_func=(CROP_SOURCE_NAMES if chosen in CROP_FORMATS else SOURCE_NAMES).__getitem__,
            key=f"export_source_{SOURCES[chosen][0]}_{len(SOURCES[chosen])}_{chosen in CROP_FORMATS}",
        )
        try:
            request = _request(chosen, source, wanted)
        except EpithError as error:
            show_error(error)
            return
    count = count_for(seen, request)
    images = counted(count, "image")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(f"Export {images}", type="primary", disabled=not count):
            whose = f", as read by {seen.sole_reader}" if seen.sole_reader else ""
            queue_export(seen, request, f"{FORMATS[chosen][0]} of {images}{whose}")
        if wanted_count > count:
            st.caption(f"Left out for having no {LACKED[source]}: {counted(wanted_count - count, 'image')}.")


def _request(chosen: Format, source: Source, wanted: ImageFilter) -> ExportRequest:
    """Ask what else this format needs. Every field is drawn before any is checked."""
    model = microns = None
    if source != Source.TRUTH:
        names, current = [entry.name for entry in list_models(workspace())], current_model(workspace()).name
        model = st.selectbox("Model", names, names.index(current), key=f"export_model_{current}")
    if chosen in (Format.NNUNET, *CROP_FORMATS):
        microns = number_box("µm per pixel", "export_microns", step=0.25, placeholder="As most of the images")
    usual = ExportRequest(chosen, source, wanted, model)
    if chosen == Format.TILES:
        side = number_box("A tile's side, in pixels", "export_tile_px", usual.tile_px, 32.0)
        percent = st.slider("Least epithelium", 5, 100, round(100 * usual.least_epithelium_share), 5, "%d%%")
        if side is None or side % 1:
            raise InputError("A tile's side must be a whole number of pixels.")
        usual = replace(usual, tile_px=int(side), least_epithelium_share=percent / 100)
    return replace(usual, microns_per_pixel=microns)


def download_link(job: Job) -> None:
    if name := job.result.get("download"):
        url = route_url(f"/exports/{job.id}?{urlencode({'reviewer': reviewer()})}")
        st.html(f'<a href="{url}" download style="color: inherit"><b>Download {name}</b></a>')
