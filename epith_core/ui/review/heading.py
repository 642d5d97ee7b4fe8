"""The top of the panel: which image this is, how far its review has come, and the way to the others."""

import streamlit as st

from epith_core.masks.raster import Raster
from epith_core.store.tables import Image
from epith_core.ui.review.events import step
from epith_core.ui.review.grade import save_note
from epith_core.ui.review.queue import Queue
from epith_core.ui.review.visit import Visit
from epith_core.ui.widgets.filters import order_box
from epith_core.ui.widgets.text import plain
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.approving import reviewed_pixels


def heading(image: Image, draft: DraftState, queue: Queue) -> None:
    position = queue.position(image.id)
    place = "outside the filter" if position is None else f"{position + 1:,} of {len(queue.ids):,}"
    if draft.can_undo:
        status = ":orange-badge[Draft]"
    else:
        status = ":gray-badge[Not approved]" if image.truth_version_id is None else ":blue-badge[Approved]"
    case = f" · case {plain(image.case)}" if image.case else ""
    st.markdown(f"**{plain(image.name)}**  \n{status} :gray[{place}{case}]")


def navigation(visit: Visit) -> None:
    def go(name: str) -> None:
        if visit.image.sheet:
            visit.link.after_saving(name)
        else:
            save_note(visit.image)
            step(visit, name)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "",
            icon=":material/chevron_left:",
            key="previous",
            help="Previous image (P)",
            on_click=go,
            args=("previous",),
        )
        order_box()
        st.button("", icon=":material/chevron_right:", key="next", help="Next image (N)", on_click=go, args=("next",))


def reviewed_share(image: Image, mask: Raster) -> None:
    pixels = reviewed_pixels(mask)
    area = f"{pixels / mask.size.area:.1%} of the image"
    if image.microns_per_pixel is not None:
        area = f"{pixels * (image.microns_per_pixel * image.mask_downsample / 1000) ** 2:,.2f} mm²"
    marked = area if pixels else "none yet"
    st.caption(f":orange[**Only reviewed regions count**]: {marked}.")
