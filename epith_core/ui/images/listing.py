"""The paged list of images."""

import math

import streamlit as st

from epith_core.scale import describe_scale, scale_doubt
from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.ui.context import hides_prediction, workspace
from epith_core.ui.images.actions import action_bar
from epith_core.ui.images.chosen import show_confirmation
from epith_core.ui.images.scale_dialog import correction_dialog
from epith_core.ui.images.thumbnail_route import thumbnail_url
from epith_core.ui.images.ticks import clear_ticks, tick_all_box, tick_box, ticked_among
from epith_core.ui.server.links import open_review
from epith_core.ui.widgets.text import plain
from epith_core.workspace.images.library import Listed, image_ids, image_names, list_images
from epith_core.workspace.images.originals import is_available

PAGE_SIZE = 24
STATUS_COLOURS = {
    ImageStatus.NEW: "gray",
    ImageStatus.PREDICTED: "green",
    ImageStatus.DRAFT: "orange",
    ImageStatus.APPROVED: "blue",
    ImageStatus.DISPUTED: "red",
}
THUMBNAIL_STYLE = "display: block; width: 100%; height: 7.5rem; object-fit: contain"


def image_list(wanted: ImageFilter) -> None:
    ids = image_ids(workspace(), wanted)
    bar = st.container(horizontal=True, vertical_alignment="center")
    cards = st.grid(min_column_width=190, border=True)
    pages = math.ceil(len(ids) / PAGE_SIZE)
    page = st.pagination(pages, key=f"page-{hash(wanted)}", persist_state="session") if pages > 1 else 1
    listed = list_images(workspace(), wanted, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    ticked = ticked_among(image_names(workspace()))
    show_confirmation()
    with bar:
        if not ids:
            st.caption("No image matches.")
            return
        tick_all_box(ids)
        outlined = st.toggle("Outlines", True, key="thumbnail_outlines", persist_state="session")
        _ticked_note(ticked, {each.image.id for each in listed})
        st.space("stretch")
        if not workspace().is_blind:
            action_bar(ticked)
        if st.button("Review", type="primary", icon=":material/draw:"):
            open_review((ticked or ids)[0])
    hides = hides_prediction()
    for each in listed:
        with cards.container(gap="xsmall"):
            _card(each, thumbnail_url(each, outlined=outlined, hides_prediction=hides))


def _ticked_note(ticked: list[int], in_view: set[int]) -> None:
    """Its place is always taken, so that a tick does not redraw the buttons after it."""
    hidden = sum(image_id not in in_view for image_id in ticked)
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        if ticked:
            st.caption(
                f"{len(ticked):,} ticked" + (f", {hidden:,} not on this page" if hidden else ""), width="content"
            )
            st.button("Untick", type="tertiary", on_click=clear_ticks)


def _card(listed: Listed, source: str) -> None:
    image = listed.image
    if is_available(workspace(), image, at_a_glance=True):
        st.html(f'<img src="{source}" alt="" loading="lazy" style="{THUMBNAIL_STYLE}">')
    else:
        st.warning("The file has moved or changed. Tick it, then choose Relink.")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        name = plain(image.name)
        tick_box(image.id, image.name)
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
