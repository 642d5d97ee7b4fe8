"""From a tile's logits to an outline. It is redone after every stroke, so it works on one small array in memory."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.raster import Bytes2D
from epith_core.masks.settings import OutlineSettings

SNAP_SIDE_PX, SNAP_SLACK = 7, 0.002


def snapped(logits: NDArray[np.float32], guide: Bytes2D) -> Bytes2D:
    """Enlarged by a guided filter, which draws the outline onto the picture's own edges. 128 and more is epithelium."""

    def mean(values: NDArray[Any]) -> NDArray[np.float32]:
        return np.asarray(cv2.blur(values, (SNAP_SIDE_PX,) * 2))

    verdicts = cv2.resize(np.tanh(logits / 4), guide.shape[::-1], interpolation=cv2.INTER_LINEAR)
    shade = cv2.GaussianBlur(guide * np.float32(1 / 255), (0, 0), 0.8)
    mean_shade, mean_verdict = mean(shade), mean(verdicts)
    slope = (mean(shade * verdicts) - mean_shade * mean_verdict) / (mean(shade * shade) - mean_shade**2 + SNAP_SLACK)
    fitted = mean(slope) * shade + mean(mean_verdict - slope * mean_shade)
    return np.asarray(cv2.addWeighted(fitted, 255, fitted, 0, 127.5, dtype=cv2.CV_8U), np.uint8)


def tidy(values: Bytes2D, settings: OutlineSettings, microns_per_pixel: float) -> None:
    """Take specks and small holes out of what `snapped` gave, in place."""
    for side, largest_um2, connectivity in ((1, settings.min_object_um2, 8), (0, settings.max_hole_um2, 4)):
        members = ((values >> 7) == side).view(np.uint8)
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(members, connectivity=connectivity)
        for label, (left, top, width, height, area) in enumerate(statistics.tolist()):
            if label and area * microns_per_pixel**2 < largest_um2:
                around = np.s_[top : top + height, left : left + width]
                values[around][labels[around] == label] = 0 if side else 255


def enlarged(values: Bytes2D, cells: Box, cell_px: float, pixels: Box) -> Bytes2D:
    """`values`, which fill `cells`, interpolated at the centres of `pixels`."""
    x, y = ((pixels[axis] + 0.5) / cell_px - 0.5 - cells[axis] for axis in (0, 1))
    to_cells, flags = np.array([[1 / cell_px, 0, x], [0, 1 / cell_px, y]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(values, to_cells, pixels.size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
