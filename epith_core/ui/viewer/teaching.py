"""The layer that previews a lesson of the Teach tool. Drawing it loads torch."""

import numpy as np

from epith_core.masks.mask import EPITHELIUM, patched
from epith_core.ui.viewer.overlays import CLEAR, Overlay, Window, inner
from epith_core.workspace.review.scene import Scene

ADDED, REMOVED, OUTLINE = (0, 220, 130, 120), (255, 90, 0, 120), (255, 240, 0, 255)
GREEN_STROKE, RED_STROKE = (0, 140, 40, 235), (210, 0, 0, 235)
PALETTE = np.array([CLEAR, ADDED, REMOVED, OUTLINE, GREEN_STROKE, RED_STROKE], np.uint8)


def taught_layer(scene: Scene, window: Window, *, near_only: bool, carry: bool) -> Overlay | None:
    from epith_core.workspace.teaching.lesson_preview import Teaching, preview

    teaching = Teaching.of(scene, near_only=near_only, carry=carry)
    found = preview(scene, teaching, window.mask_box.intersect(scene.image.mask_size.box))
    if teaching.is_empty:
        return None
    before, operations = window.read(found.before) & EPITHELIUM, window.read(found.patch)
    after = patched(np.asarray(before, np.uint8), operations) & EPITHELIUM
    values = inner((before ^ after) << before)
    values[window.edge(np.asarray(after, np.uint8))] = 3
    marks = inner(window.read(found.marks))
    return Overlay(np.where(marks > 0, marks + 3, values), PALETTE, {1: "Added by teaching", 2: "Removed by teaching"})
