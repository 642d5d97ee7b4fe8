"""Setting or correcting the scale of one image or many."""

from collections.abc import Callable, Sequence

import streamlit as st

from epith_core.errors import EpithError
from epith_core.scale import (
    MAGNIFICATIONS,
    Scale,
    ScaleOrigin,
    describe_scale,
    scale_doubt,
)
from epith_core.ui.context import workspace
from epith_core.ui.images.chosen import confirm, show_names
from epith_core.ui.widgets.dialogs import lasting_dialog
from epith_core.ui.widgets.lines import LINES_SHOWN
from epith_core.ui.widgets.numbers import number_box
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image
from epith_core.workspace.images.scales import confirm_scale, correct_scale, doubtful_image_ids, set_scale
from epith_core.workspace.predictions.outlining import queue_prediction

ORIGINS = {
    ScaleOrigin.TYPED: ", as typed",
    ScaleOrigin.METADATA: ", as its file states",
    ScaleOrigin.ESTIMATED: " from the look of the tissue",
}

SaveScale = Callable[[Workspace, Sequence[int], Scale], None]


def doubtful_scales_notice() -> None:
    if ids := doubtful_image_ids(workspace()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"The scale of {counted(len(ids), 'image')} does not fit the tissue, so outlines may be wrong.")
            if st.button("Check the scale"):
                correction_dialog(ids)


@lasting_dialog("Correct the scale", width="medium")
def correction_dialog(ids: Sequence[int]) -> None:
    """Ask for the right scale. Unlike in `scale_dialog`, a magnification replaces even a calibration."""
    images = [get_image(workspace(), image_id) for image_id in ids[:LINES_SHOWN]]
    with st.container(height=160 if len(ids) > 4 else "content", border=False):
        st.markdown("  \n".join(f"**{plain(image.name)}**: {_explained(image.scale)}" for image in images))
        if len(ids) > len(images):
            st.caption(f"and {counted(len(ids) - len(images), 'more image')}")
    if any(image.scale.is_doubtful for image in images) and st.button("The scale is right"):
        confirm_scale(workspace(), ids)
        st.rerun()
    _choices(ids, correct_scale, "It guides the outlining only. Lengths and areas are then in pixels.")


@lasting_dialog("Set scale", width="medium")
def scale_dialog(ids: Sequence[int]) -> None:
    show_names(ids)
    _choices(ids, set_scale, "It guides the outlining only. Calibrated images keep their scale.")


def _explained(scale: Scale) -> str:
    return scale_doubt(scale) or f"{describe_scale(scale)}{ORIGINS.get(scale.origin, '')}."


def _choices(ids: Sequence[int], save: SaveScale, effect_of_magnification: str) -> None:
    if magnification := st.pills("Magnification", MAGNIFICATIONS, format_func="×{:g}".format):
        _apply(ids, save, magnification=magnification)
    st.caption(effect_of_magnification)
    with st.form("microns", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        effect = "If you know it. Lengths and areas are then given in µm."
        microns = number_box("Microns per pixel", "scale-microns", step=0.05, help=effect)
        is_set = st.form_submit_button(f"Set for {counted(len(ids), 'image')}", type="primary")
    if is_set and microns is None:
        st.error("Type the microns per pixel first.")
    elif is_set:
        _apply(ids, save, microns=microns)
    if st.button("Go back to the file's own scale, or else the estimate", type="tertiary", icon=":material/undo:"):
        _apply(ids, correct_scale)


def _apply(
    ids: Sequence[int], save: SaveScale, microns: float | None = None, magnification: float | None = None
) -> None:
    try:
        save(workspace(), ids, Scale(microns, magnification))
    except EpithError as error:
        show_error(error)
    else:
        queue_prediction(workspace(), ids)
        confirm(f"The scale of {counted(len(ids), 'image')} is set.")
