"""One piece in detail: the straightened strip, nuclear density from base to surface, and its numbers."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.grading.measurements import BANDS, THIRDS, Piece, PieceStatus, Segment
from epith_core.grading.straightening import straightened
from epith_core.grading.table import rows
from epith_core.images.rgb import WHITE
from epith_core.store.tables import Image
from epith_core.ui.context import workspace
from epith_core.workspace.images.originals import open_source

SEGMENTS_IN_A_ROW = 10
ROWS_ON_A_PAGE = 4
LINE = "#7b4fc9"


def show_strip(image: Image, piece: Piece, segments: Sequence[Segment], width: int, caption: str) -> None:
    """Segments that do not count are faded."""
    pictures = straightened(open_source(workspace(), image), segments, width, most_height=width // 3)
    for segment, picture in zip(segments, pictures, strict=True):
        if piece.status_of(segment) != PieceStatus.MEASURED:
            picture[:] = WHITE - (WHITE - picture) // 4
        picture[:, -1] = WHITE
    st.image(np.hstack(pictures), caption, output_format="JPEG")


def show_density(image: Image, segments: Sequence[Segment], height: int, key: str) -> None:
    """The mean over the segments, and the range of the middle half of them."""
    unit = "mm²" if image.scale.is_calibrated else "megapixel"
    profiles = np.array([each.nuclei_per_px2 for each in segments]) * 1e6 / (image.microns_per_pixel or 1) ** 2
    heights = (np.arange(BANDS) + 0.5) / BANDS
    low, high = np.nanpercentile(profiles, [25, 75], axis=0)
    figure = go.Figure()
    spread = {"x": np.r_[heights, heights[::-1]], "y": np.r_[low, high[::-1]], "fill": "toself", "opacity": 0.25}
    figure.add_scatter(**spread, fillcolor=LINE, mode="none", hoverinfo="skip")
    figure.add_scatter(x=heights, y=np.nanmean(profiles, axis=0), line_color=LINE, hovertemplate="%{y:,.0f}", name="")
    figure.update_xaxes(range=[0, 1], tickvals=[0, 1 / 3, 2 / 3, 1], ticktext=["Base", "⅓", "⅔", "Surface"])
    figure.update_yaxes(title=f"Nuclei per {unit}", rangemode="tozero")
    figure.update_layout(height=height, showlegend=False, dragmode=False, margin={"l": 0, "r": 24, "t": 8, "b": 0})
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


@st.dialog("Measurements", width="large")
def details(image: Image, piece: Piece, votes: dict[tuple[int, int], Grade]) -> None:
    starts = range(0, len(piece.segments), SEGMENTS_IN_A_ROW)
    pages = [starts[first : first + ROWS_ON_A_PAGE] for first in range(0, len(starts), ROWS_ON_A_PAGE)]
    page = pages[0]
    if len(pages) > 1:
        page = st.selectbox("Segments", pages, format_func=lambda each: f"From segment {each[0] + 1}")
    for start in page:
        row = piece.segments[start : start + SEGMENTS_IN_A_ROW]
        show_strip(image, piece, row, 1200, f"Segments {row[0].number} to {row[-1].number}, with the surface on top")
    if piece.counted:
        show_density(image, piece.counted, 240, "density-details")
    unit, per = ("um", "mm2") if image.scale.is_calibrated else ("px", "megapixel")
    length, area = ("µm", "mm²") if image.scale.is_calibrated else ("px", "megapixel")
    titles = {
        "segment": "Segment",
        "status": "Status",
        f"thickness_{unit}": f"Thickness ({length})",
        **{f"{third}_nuclei_per_{per}": f"Nuclei per {area}, {third}" for third in THIRDS},
        **{f"{third}_nucleus_area_{unit}2": f"Nucleus ({length}²), {third}" for third in THIRDS},
    }
    table = [
        {title: row[column] for column, title in titles.items()}
        | {"Label": segment.label}
        | ({"Suggested": votes.get((piece.number, segment.number))} if votes else {})
        for segment, row in zip(piece.segments, rows(image.name, [piece], image.microns_per_pixel), strict=True)
    ]
    whole_numbers = dict.fromkeys(list(titles.values())[2:], st.column_config.NumberColumn(format="%.0f"))
    st.dataframe(table, hide_index=True, column_config=whole_numbers, placeholder="")
    st.caption("The Export screen has every measure, with crowding, stain and texture, as CSV.")
