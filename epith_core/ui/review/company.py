"""What the Review screen adds when there are several readers: one's progress, or the way to the consensus."""

import streamlit as st

from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.ui.context import workspace
from epith_core.workspace.images.library import get_image, image_ids
from epith_core.workspace.readings.study import has_several_readers
from epith_core.workspace.review.scene import Scene


def is_consensus_view() -> bool:
    # The toggle is drawn after the viewer, so on arriving only the address knows.
    is_asked = st.session_state.get("consensus", st.query_params.get("consensus") == "true")
    return bool(is_asked) and not workspace().is_blind and has_several_readers(workspace())


def company_controls(scene: Scene | None) -> None:
    if workspace().is_blind:
        approved = image_ids(workspace(), ImageFilter(statuses=(ImageStatus.APPROVED,)))
        st.caption(f"You are reading blind, and have approved {len(approved):,} of {len(image_ids(workspace())):,}.")
    elif has_several_readers(workspace()):
        st.toggle(
            "Consensus view",
            key="consensus",
            bind="query-params",
            help="See every reading, and settle them. What you approve here is the truth, and not your own reading.",
        )
        if scene and not scene.shown.consensus and get_image(workspace(), scene.image.id).disputed:
            st.caption(":red[The readers disagree about this image.]")
