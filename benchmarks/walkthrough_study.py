"""The made-up study of docs/walkthrough.md: its pictures and sheet, and how a scripted reader outlines them."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from tests.browser.review_page import ReviewPage

SMALLEST_AREA_PX = 1500
"""A reader does not bother with smaller islands and holes."""


@dataclass(frozen=True)
class Biopsy:
    source: str
    """A Pathology Atlas picture in the set `squamous`, as "split/stem"."""
    hpv: str
    grades: str
    """The digits that Reader A and Reader B press."""


# The three cases that retraining holds out have the pictures that no shipped model learned from.
BIOPSIES = {
    "biopsy-01.jpg": Biopsy("train/BS7_x2560_y6020", "positive", "01"),
    "biopsy-02.jpg": Biopsy("train/keloid-scar_x5960_y1050", "positive", "22"),
    "biopsy-03.jpg": Biopsy("train/granular-cell-tumor_x1710_y3270", "positive", "33"),
    "biopsy-04.jpg": Biopsy("train/BS7_x1260_y5420", "positive", "33"),
    "biopsy-05.jpg": Biopsy("train/granular-cell-tumor_x1710_y4320", "positive", "32"),
    "biopsy-06.jpg": Biopsy("train/EAS22_x360_y2320", "negative", "11"),
    "biopsy-07.jpg": Biopsy("train/keloid-scar_x1260_y5220", "positive", "10"),
    "biopsy-08.jpg": Biopsy("train/keloid-scar_x13860_y1020", "negative", "00"),
    "biopsy-09.jpg": Biopsy("train/EAS22_x1810_y2570", "negative", "11"),
    "biopsy-10.jpg": Biopsy("train/BS7_x3560_y6920", "positive", "22"),
    "biopsy-11.jpg": Biopsy("test/fistula_x26132_y20200", "positive", "22"),
    "biopsy-12.jpg": Biopsy("test/morphea_x2310_y570", "negative", "00"),
    "biopsy-13.jpg": Biopsy("train/EAS22_x660_y70", "negative", "11"),
    "biopsy-14.jpg": Biopsy("train/granular-cell-tumor_x6860_y5670", "positive", "33"),
    "biopsy-15.jpg": Biopsy("test/morphea_x8810_y1920", "negative", "00"),
}


def write_folder(squamous: Path, folder: Path) -> list[Path]:
    """The files that the lead imports."""
    folder.mkdir()
    with (folder / "cases.csv").open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["Image", "Case", "Microns per pixel", "HPV"])
        for number, (name, biopsy) in enumerate(BIOPSIES.items(), start=1):
            split, stem = biopsy.source.split("/")
            with (squamous / split / "index.csv").open() as index:
                [row] = (row for row in csv.DictReader(index) if row["image"] == f"{stem}.jpg")
            shutil.copyfile(squamous / split / "images" / row["image"], folder / name)
            sheet.writerow([name, f"C{number:02}", row["microns_per_pixel"], biopsy.hpv])
    return sorted(folder.iterdir())


def epithelium_of(squamous: Path, name: str) -> NDArray[np.bool_]:
    split, stem = BIOPSIES[name].source.split("/")
    return np.asarray(cv2.imread(squamous / split / "masks" / f"{stem}.png", cv2.IMREAD_GRAYSCALE)) > 0


def smoothed(area: NDArray[np.bool_], blur_px: float, level: float) -> NDArray[np.bool_]:
    """As a hand would draw it. A level under 0.5 makes it more generous."""
    return np.asarray(cv2.GaussianBlur(area.astype(np.float32), (0, 0), blur_px) > level)


def largest_part(area: NDArray[np.bool_]) -> NDArray[np.bool_]:
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(area.view(np.uint8))
    return np.asarray(parts == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax())


def trace(review: ReviewPage, area: NDArray[np.bool_]) -> None:
    """Draw a filled loop around each part with the chosen tool, and a loop with Alt around each hole."""
    contours, hierarchy = cv2.findContours(area.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, (*_, parent) in zip(contours, hierarchy[0], strict=True):
        if cv2.contourArea(contour) >= SMALLEST_AREA_PX:
            ring = cv2.approxPolyDP(contour, 2.5, closed=True)[:, 0]
            # It starts at its lowest point, as the brush's controls cover the top of the picture.
            corners = np.roll(ring, -ring[:, 1].argmax(), axis=0).tolist()
            keys = ["Shift"] if parent < 0 else ["Shift", "Alt"]
            for key in keys:
                review.page.keyboard.down(key)
            review.stroke(*corners, corners[0])
            for key in keys:
                review.page.keyboard.up(key)
