"""Large pictures of real tissue, laid together from the ×10 training pictures."""

import csv
import itertools

import cv2
import numpy as np

from epith_core.geometry import Size
from epith_core.images.rgb import Pixels
from epith_core.training.folders import data_folder

PIECE_PX = 640


def tissue_mosaic(size: Size) -> Pixels:
    """About 1 µm/px, with the glass that those pictures have and no more."""
    folder = data_folder() / "squamous" / "train"
    rows = csv.DictReader((folder / "index.csv").read_text("utf-8").splitlines())
    names = [row["image"] for row in rows if 0.9 < float(row["microns_per_pixel"]) < 1.1]
    pictures = [cv2.imread(folder / "images" / name, cv2.IMREAD_COLOR_RGB) for name in names]
    pieces = [picture for picture in pictures if min(picture.shape[:2]) >= PIECE_PX]
    mosaic = np.empty((*size.box.shape, 3), np.uint8)
    for tile, piece in zip(size.box.tiles(PIECE_PX), itertools.cycle(pieces)):
        top, left = ((side - PIECE_PX) // 2 for side in piece.shape[:2])
        mosaic[tile.slices_in(size.box)] = piece[top : top + tile.height, left : left + tile.width]
    return mosaic
