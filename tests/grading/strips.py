"""Drawn strips of squamous epithelium, whose thickness, base and nuclei are known."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from epith_core.grading.grades import Grade
from epith_core.grading.pipeline import measure
from epith_core.images.pyramid import ArrayImage
from epith_core.masks.raster import Raster

GLASS, STROMA, CYTOPLASM, NUCLEUS = (244, 242, 245), (232, 168, 200), (208, 140, 192), (84, 48, 136)
CROWDED_UP_TO = {Grade.NORMAL: 0.1, Grade.CIN1: 0.33, Grade.CIN2: 0.66, Grade.CIN3: 1.0}


@dataclass(frozen=True)
class Strip:
    """Unturned, it runs from left to right with its base below. Lengths are in pixels."""

    thickness: float = 90
    length: float = math.inf
    degrees: float = 0
    radius: float = math.inf
    """Of its bend. A positive one has the base on the inside."""
    ridges: float = 0
    """The depth of its rete ridges, about the mean thickness."""
    round_ends: bool = False
    grade: Grade = Grade.CIN1
    foci: tuple = ()
    """Stretches of other grades: where each starts and stops along the strip, and its grade."""
    below: tuple = STROMA
    above: tuple = GLASS
    size: tuple = (480, 360)
    nucleus_radius: float = 3.5
    seed: int = 0

    def place(self, x, y):
        """How far along the strip a point is, and how far from its axis towards the base."""
        turn, x, y = math.radians(self.degrees), x - self.size[0] / 2, y - self.size[1] / 2
        along, down = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
        if math.isinf(self.radius):
            return along, down
        side, radius = math.copysign(1, self.radius), abs(self.radius)
        inwards = radius - side * down - min(radius / 3, self.size[1] / 8)
        return np.arctan2(along, inwards) * radius, side * (radius - np.hypot(along, inwards))

    def grade_at(self, along):
        return next((grade for start, stop, grade in self.foci if start <= along < stop), self.grade)

    def draw(self):
        """The RGB picture, the mask, and the nuclei's centres."""
        random = np.random.default_rng(self.seed)
        rows, columns = np.mgrid[: self.size[1], : self.size[0]].astype(np.float32) + 0.5
        along, down = self.place(columns, rows)
        base = self.thickness / 2 + self.ridges / 2 * np.sin(along * 2 * np.pi / (0.8 * self.thickness))
        height = (base - down) / (base + self.thickness / 2)
        mask = (height > 0) & (height <= 1) & (np.abs(along) <= self.length / 2)
        if self.round_ends:
            mask |= np.hypot(np.abs(along) - self.length / 2, down) <= self.thickness / 2
        pixels = np.uint8([self.above, self.below, CYTOPLASM])[np.where(mask, 2, down > 0)]
        spacing = 3.4 * self.nucleus_radius
        grid = np.mgrid[0 : self.size[0] : spacing, 0 : self.size[1] : spacing].reshape(2, -1).T
        centres = (grid + random.uniform(0, spacing / 4, grid.shape)).clip(0, np.subtract(self.size, 1)).astype(int)
        at = centres[:, 1], centres[:, 0]
        crowded_up_to = np.array([CROWDED_UP_TO[self.grade_at(place)] for place in along[at]])
        chance = np.where(height[at] < crowded_up_to + random.normal(0, 0.03), 0.9, 0.15)
        centres = centres[mask[at] & (random.random(len(centres)) < chance)]
        nuclei = pixels.copy()
        for centre in centres.tolist():
            cv2.circle(nuclei, np.multiply(centre, 8).tolist(), round(8 * self.nucleus_radius), NUCLEUS, -1, shift=3)
        stained = 255 * (np.where(mask[..., None], nuclei, pixels) / np.float32(255)) ** random.uniform(0.8, 1.25)
        noisy = stained + 4 * random.standard_normal(pixels.shape, np.float32)
        return noisy.clip(0, 255).astype(np.uint8), mask, centres

    def measured(self, microns_per_pixel=1.0):
        pixels, mask, _ = self.draw()
        return measured(pixels, mask, microns_per_pixel)

    def has_base_of(self, segment):
        return bool(self.place(*segment.point_at(0))[1] > 0 > self.place(*segment.point_at(1))[1])


def forked():
    """The mask of a Y on its side, 30 px thick."""
    mask = np.zeros((360, 480), np.uint8)
    for end in ((20, 180), (450, 70), (420, 300)):
        cv2.line(mask, (255, 180), end, 1, 29)
    return mask > 0


def measured(pixels, mask, microns_per_pixel=1.0):
    return measure(ArrayImage(pixels), Raster.from_array(mask), 1, microns_per_pixel)


def random_strip(seed, size=(480, 360), **fixed):
    """Straight or curved, at any angle, ending in view or running out of it."""
    random = np.random.default_rng(seed)
    thickness = random.uniform(0.14, 0.28) * size[1]
    radius = random.choice([math.inf, 1, -1]) * random.uniform(0.6, 2) * size[1]
    length = random.choice([math.inf, random.uniform(3.2 * thickness, max(size[1], 3.3 * thickness))])
    if math.isinf(length) and abs(radius) < 0.8 * size[0]:
        length = 2.5 * abs(radius)
    chosen = {"thickness": thickness, "radius": radius, "length": length, "degrees": random.uniform(0, 360)}
    return Strip(**chosen | {"round_ends": random.random() < 0.3, "size": size, "seed": seed} | fixed)
