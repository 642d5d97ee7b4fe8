"""The choices of the Export screen, and the link to a finished export."""

import streamlit as st

from epith_core.scale import COARSEST_MICRONS_PER_PIXEL, FINEST_MICRONS_PER_PIXEL
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Job
from epith_core.ui.context import workspace
from epith_core.ui.server.links import route_url
from epith_core.ui.widgets.text import counted
from epith_core.workspace.exporting.exporter import LACKED
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.request import SOURCES, ExportRequest, Format, Source
from epith_core.workspace.exporting.selection import count_for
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
}
SOURCE_NAMES = {Source.TRUTH: "Approved truth", Source.PREDICTION: "Prediction", Source.BOTH: "Both"}


def masks_form(wanted: ImageFilter, wanted_count: int) -> None:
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
            format_func=SOURCE_NAMES.__getitem__,
            key=f"export_source_{SOURCES[chosen][0]}_{len(SOURCES[chosen])}",
        )
        model = microns = None
        if source != Source.TRUTH:
            names = [entry.name for entry in list_models(workspace())]
            model = st.selectbox("Model", names, names.index(current_model(workspace()).name))
        if chosen == Format.NNUNET:
            bounds = FINEST_MICRONS_PER_PIXEL, COARSEST_MICRONS_PER_PIXEL
            microns = st.number_input("µm per pixel", *bounds, None, 0.25, "%g", placeholder="As most of the masks")
    request = ExportRequest(chosen, source, wanted, model, microns)
    count = count_for(workspace(), request)
    images = counted(count, "image")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(f"Export {images}", type="primary", disabled=not count):
            queue_export(workspace(), request, f"{FORMATS[chosen][0]} of {images}")
        if wanted_count > count:
            st.caption(f"Left out for having no {LACKED[source]}: {counted(wanted_count - count, 'image')}.")


def download_link(job: Job) -> None:
    if name := job.result.get("download"):
        url = route_url(f"/exports/{job.id}")
        st.html(f'<a href="{url}" download style="color: inherit"><b>Download {name}</b></a>')
