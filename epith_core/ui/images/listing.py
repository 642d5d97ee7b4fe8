"""The paged list of images."""

import math

import streamlit as st

from epith_core.scale import describe_scale, scale_doubt
from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.ui.context import workspace
from epith_core.ui.images.actions import action_bar
from epith_core.ui.images.scale_dialog import correction_dialog
from epith_core.ui.images.thumbnail_route import thumbnail_url
from epith_core.ui.review.blind import is_blind
from epith_core.ui.server.links import open_review
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.images.library import Listed, image_ids, list_images
from epith_core.workspace.images.originals import is_available

PAGE_SIZE = 24
STATUS_COLOURS = {
    ImageStatus.NEW: "gray",
    ImageStatus.PREDICTED: "green",
    ImageStatus.DRAFT: "orange",
    ImageStatus.APPROVED: "blue",
}
THUMBNAIL_STYLE = "display: block; width: 100%; height: 7.5rem; object-fit: contain"


def image_list(wanted: ImageFilter) -> None:
    ids = image_ids(workspace(), wanted)
    bar = st.container(horizontal=True, vertical_alignment="center")
    cards = st.grid(min_column_width=190, border=True)
    pages = math.ceil(len(ids) / PAGE_SIZE)
    page = st.pagination(pages, key=f"page-{hash(wanted)}", persist_state="session") if pages > 1 else 1
    listed = list_images(workspace(), wanted, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    with bar:
        if not ids:
            st.caption("No image matches.")
            return
        everything = st.checkbox(f"Tick all {counted(len(ids), 'image')}", key=f"all-{hash((wanted, len(ids)))}")
        ticked = [each.image.id for each in listed if st.session_state.get(f"tick-{each.image.id}")]
        outlined = not is_blind() and st.toggle("Outlines", True, key="thumbnail_outlines", persist_state="session")
        st.space("stretch")
        action_bar(ids if everything else ticked)
        if st.button("Review", type="primary", icon=":material/draw:"):
            open_review((ticked or ids)[0])
    for each in listed:
        with cards.container(gap="xsmall"):
            _card(each, all_ticked=everything, outlined=outlined)


def _card(listed: Listed, *, all_ticked: bool, outlined: bool) -> None:
    image = listed.image
    if is_available(workspace(), image):
        source = thumbnail_url(listed, outlined=outlined)
        st.html(f'<img src="{source}" alt="" loading="lazy" style="{THUMBNAIL_STYLE}">')
    else:
        st.warning("The file has moved. Tick it, then choose Relink.")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        name, key = plain(image.name), f"{'ticked' if all_ticked else 'tick'}-{image.id}"
        st.checkbox(f"Tick {name}", all_ticked, key=key, disabled=all_ticked, label_visibility="collapsed")
        if st.button(name, key=f"open-{image.id}", type="tertiary", help=name, wrap=False, width="stretch"):
            open_review(image.id)
    badges = f":{STATUS_COLOURS[listed.status]}-badge[{listed.status.capitalize()}]"
    if image.grade:
        badges += f" :violet-badge[{image.grade}]"
    st.markdown(badges + (f" :small[:gray[case {plain(image.case)}]]" if image.case else ""))
    doubt = scale_doubt(image.scale)
    shown = (
        f":orange[:material/warning: {describe_scale(image.scale)}]"
        if doubt
        else f":gray[{describe_scale(image.scale)} :material/edit:]"
    )
    if st.button(f":small[{shown}]", key=f"scale-{image.id}", type="tertiary", help=doubt or "Correct the scale"):
        correction_dialog([image.id])
