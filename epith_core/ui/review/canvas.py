"""Draw shapes: the region in view on a canvas with a lasso, polygons and rectangles. Each change is saved."""

import io
import math
import threading
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

import numpy as np
import streamlit as st
from PIL import Image as Picture

from epith_core.geometry import Box, Size
from epith_core.masks.raster import Raster
from epith_core.ui.review.fabric import corners_of
from epith_core.ui.viewer.component import Link
from epith_core.ui.viewer.overlays import COARSEST_LEVEL, FINEST_LEVEL, Window, prediction_layer, truth_layer
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.review.scene import Scene

MODES = {"Lasso": "freedraw", "Polygon": "polygon", "Rectangle": "rect"}
HINTS = {
    "Lasso": "Draw around the area",
    "Polygon": "Click each corner, then the first again,",
    "Rectangle": "Drag from corner to corner",
}
COLOURS = {"Add": "#0069ff", "Erase": "#ff3b30"}
LARGEST_CANVAS = Size(2000, 1200)


@dataclass
class Canvas:
    scene: Scene
    """As last drawn."""
    box: Box
    """In image pixels."""
    size: Size
    """Of the canvas."""
    key: str = field(default_factory=lambda: f"shapes-{uuid4().hex}")
    original: Raster | None = None
    """The draft before the first shape."""
    saved: list[dict[str, Any]] = field(default_factory=list)
    """The canvas's objects, as far as the draft has them."""
    backdrop: tuple[object, bytes] | None = None
    saving: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def over(cls, scene: Scene, view: list[float], screen: list[int]) -> Self | None:
        """The part of the image in a view, at the size that it has on screen."""
        box = Box.covering(*view).intersect(scene.image.size.box)
        if box.is_empty:
            return None
        room = Size(*screen).box.intersect(LARGEST_CANVAS.box)
        scale = min(screen[0] / (view[2] - view[0]), room.width / box.width, room.height / box.height)
        return cls(scene, box, Size(max(1, round(box.width * scale)), max(1, round(box.height * scale))))

    def save(self) -> None:
        """Bring the draft up to what the canvas last reported, as one undoable edit."""
        # A new run starts before the last has stopped. Side by side, one would take the other's shape for the original.
        with self.saving:
            self._save()

    def _save(self) -> None:
        from epith_core.masks.tools.polygons import DrawnPolygon, redraw

        drawing = st.session_state.get(self.key, {}).get("drawing")
        objects = [shape for shape in drawing["raw"]["objects"] if corners_of(shape) is not None] if drawing else []
        if not drawing or objects == self.saved:
            return
        scene, gesture_id, step = self.scene, uuid4().hex, self.scene.image.mask_downsample
        if self.original is None:
            scene.begin_draft(gesture_id)
            self.original = scene.desk.working_mask()
        stretch = np.array(self.box.size) / self.size

        def polygons(shapes: list[dict[str, Any]]) -> list[DrawnPolygon]:
            return [
                DrawnPolygon((corners * stretch + self.box[:2]) / step, shape["stroke"] == COLOURS["Erase"])
                for shape in shapes
                if (corners := corners_of(shape)) is not None
            ]

        scene.desk.apply(gesture_id, "shapes", redraw(self.original, polygons(self.saved), polygons(objects)))
        self.saved = objects

    def draw(self, scene: Scene, revision: str, link: Link) -> None:
        from streamlit_drawable_canvas import st_canvas

        self.scene = scene
        with st.container(horizontal=True, vertical_alignment="center", key="shapes-bar"):
            mode, effect = _choice("Shape", list(MODES)), _choice("Effect", list(COLOURS))
            st.button("Done", type="primary", on_click=link.after_saving, args=("close-shapes",))
            st.caption(f"{HINTS[mode]} to {effect.lower()}. The pencil adjusts a shape.")
        if self.backdrop is None or self.backdrop[0] != (scene.shown, revision):
            self.backdrop = (scene.shown, revision), self._backdrop(scene)
        with st.container(key="shapes-canvas", horizontal_alignment="center"):
            st_canvas(
                fill_color=f"{COLOURS[effect]}30",
                stroke_width=1 if mode == "Rectangle" else 2,  # A rectangle is offset by half of it.
                stroke_color=COLOURS[effect],
                background_image=self.backdrop[1],
                width=self.size.width,
                height=self.size.height,
                drawing_mode=MODES[mode],
                key=self.key,
            )

    def _backdrop(self, scene: Scene) -> bytes:
        """The image with its outlines, as a JPEG."""
        downsample, step = self.box.width / self.size.width, scene.image.mask_downsample
        cell = max(1.0, downsample)
        cells = self.box.scaled(1 / cell)
        picture = self._fitted(
            Picture.fromarray(open_source(scene.workspace, scene.image).read(cells, cell)), cells, cell
        )
        level = min(COARSEST_LEVEL, max(FINEST_LEVEL, round(math.log2(downsample / step))))
        cell = step * 2.0**level
        window = Window.on(scene, level, self.box.scaled(1 / cell))
        for overlay in (prediction_layer(scene, window), truth_layer(scene, window)):
            if overlay is not None:
                layer = self._fitted(overlay.picture().convert("RGBA"), window.box, cell)
                picture.paste(layer, mask=layer)
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=90, subsampling=0)
        return encoded.getvalue()

    def _fitted(self, picture: Picture.Image, cells: Box, cell: float) -> Picture.Image:
        left, top, right, bottom = (edge / cell - origin for edge, origin in zip(self.box, cells[:2] * 2, strict=True))
        part = max(0, left), max(0, top), min(picture.width, right), min(picture.height, bottom)
        return picture.resize(self.size, Picture.Resampling.BILINEAR, part)


def _choice(label: str, options: list[str]) -> str:
    chosen = st.segmented_control(
        label,
        options,
        default=options[0],
        required=True,
        key=f"shapes_{label}",
        persist_state="session" if label == "Shape" else None,
        label_visibility="collapsed",
    )
    return str(chosen)
