"""The layer of the consensus view: each reader's outline in her colour."""

from collections.abc import Collection

import numpy as np

from epith_core.masks.mask import EPITHELIUM, is_known
from epith_core.ui.viewer.overlays import CLEAR, Overlay, Window, inner
from epith_core.workspace.readings.truth import version_mask
from epith_core.workspace.review.colleagues import opinions
from epith_core.workspace.review.scene import Scene

DASH_PX = 9


def readings_layer(scene: Scene, window: Window, version_ids: Collection[int]) -> Overlay:
    """Where lines run together they take turns, dash by dash, so that none hides another."""
    outlines = [(each.version_id, each.colour) for each in opinions(scene.desk) if each.version_id and each.colour]
    names = {each.version_id: each.reviewer for each in opinions(scene.desk)}
    shown = [(version_id, colour) for version_id, colour in outlines if version_id in version_ids]
    values, edges = np.zeros(window.box.shape, np.uint8), []
    for version_id, _ in shown:
        flags = window.read(version_mask(scene.workspace, version_id, window.mask_box))
        edges.append(window.edge(flags & np.uint8(EPITHELIUM), outside=True) & is_known(inner(flags)))
    if edges:
        rows, columns = np.nonzero(np.any(edges, axis=0))
        lines_so_far = np.cumsum([edge[rows, columns] for edge in edges], axis=0)
        dash = (rows + window.box.top) // DASH_PX + (columns + window.box.left) // DASH_PX
        values[rows, columns] = 1 + np.argmax(lines_so_far > dash % lines_so_far[-1], axis=0)
    palette = np.array([CLEAR, *((*bytes.fromhex(colour[1:]), 255) for _, colour in shown)], np.uint8)
    return Overlay(values, palette, {value: names[version_id] for value, (version_id, _) in enumerate(shown, 1)})
