"""What the compact network sees in an image, reduced to a short description of each cell, and kept by tile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from epith_core.geometry import Box
from epith_core.images.source import ImageSource
from epith_core.inference.device import best_cpu
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import cached_model, working_downsample
from epith_core.inference.tiling import Tiling, read_window
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Bytes2D
from epith_core.networks.architectures import ARCHITECTURES
from epith_core.networks.brightness import brightest_value
from epith_core.networks.model import Model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS

TILE_CELLS = 256
OVERLAP_CELLS = 8
"""More than smoothing and clean-up reach, so that tiles join without a seam."""
TILES_KEPT = 9
MOST_FINER = 2
GROUP_WIDTHS = (24, 32, 16, 3)
"""A description's parts: the decoder, the encoder's deep stages, its first stage (texture), and colour."""
BASIS_CELLS = 4096
STRIDE = 4
"""The network's input pixels to a cell's side."""


@dataclass(frozen=True)
class Tile:
    cells: Box
    """With the overlap."""
    descriptions: Tensor
    """Channels × rows × columns."""
    green: Bytes2D
    """`STRIDE` pixels to a cell. It is the channel that both stains darken."""


@dataclass(frozen=True)
class _Sight:
    cells: Box
    """What each map covers, whatever its resolution."""
    groups: list[list[Tensor]]
    green: Bytes2D

    def at(self, places: Tensor) -> Tensor:
        return torch.cat([values_at(each, self.cells, places) for group in self.groups for each in group], 1)


def values_at(channels: Tensor, cells: Box, places: Tensor) -> Tensor:
    """A row for each x, y in cells, from a map that covers `cells`."""
    grid = (places - torch.tensor(cells[:2])) / torch.tensor(cells.size) * 2 - 1
    found = functional.grid_sample(channels[None], grid[None, None], padding_mode="border", align_corners=False)
    return found[0, :, 0].T


def centres_of(cells: Box) -> Tensor:
    """x, y, row by row."""
    columns, rows = torch.arange(cells.left, cells.right), torch.arange(cells.top, cells.bottom)
    return torch.cartesian_prod(rows, columns).flip(1) + 0.5


def blurred(channels: Tensor, sigma: float | Tensor) -> Tensor:
    weights = torch.softmax(-(torch.arange(-4, 5) ** 2) / (2 * sigma**2), 0).expand(len(channels), 1, 9)
    values = functional.pad(channels[None], (4,) * 4, "replicate")
    for kernel in (weights[..., None], weights[:, :, None]):
        values = functional.conv2d(values, kernel, groups=len(channels))
    return values[0]


class Scenery:
    """One image and its prediction, on the compact network's grid of cells.

    For a model of another kind the features are the shipped compact network's, and the prediction still its own.
    """

    def __init__(
        self,
        source: ImageSource,
        model: Model,
        microns_per_pixel: float,
        probability: ProbabilityMap,
        tile_cells: int = TILE_CELLS,
    ) -> None:
        if not ARCHITECTURES[model.card.architecture].guides_teaching:
            model = cached_model(SHIPPED_MODELS[DEFAULT_MODEL])
        self.source, self.microns_per_pixel, self.probability = source, microns_per_pixel, probability
        self._runner = _float_runner(model)
        usual = working_downsample(model.card, microns_per_pixel)
        # Finer cells follow small nests better, and an image that still fits one tile has time for them.
        self._downsample = min(usual, max(usual / MOST_FINER, max(source.size) / (tile_cells * STRIDE), 1))
        self.cell_px = self._downsample * STRIDE
        self.cell_um = self.cell_px * microns_per_pixel
        self.cells = source.size.reduced(self.cell_px).box
        self.tile_cells, self.tiles = tile_cells, list(self.cells.tiles(tile_cells))
        self._kept: dict[Box, Tile] = {}
        self._known_basis: tuple[Tensor, Tensor] | None = None

    @cached_property
    def richest_tile(self) -> Box:
        """The one with most epithelium, which is unlikely to be bare glass."""
        return max(self.tiles, key=lambda tile: int(self.probability.read(tile, self.cell_px).sum()))

    def logits(self, cells: Box) -> Tensor:
        return torch.logit((torch.from_numpy(self.probability.read(cells, self.cell_px)) + 0.5) / 256)

    def by_tile(self, places_um: NDArray[np.float32]) -> Iterator[tuple[Box, Tensor, Tensor]]:
        """Each tile that holds some of the places, their row numbers, and their x, y in cells."""
        places = torch.from_numpy(places_um) / self.cell_um
        columns, rows = (torch.minimum(places, torch.tensor(self.cells.size) - 1) // self.tile_cells).long().T
        numbers = rows * self.cells.size.reduced(self.tile_cells).width + columns
        for number in numbers.unique().tolist():
            held = torch.nonzero(numbers == number)[:, 0]
            yield self.tiles[number], held, places[held]

    def tile(self, box: Box) -> Tile:
        if box not in self._kept:
            sight = self._look(box)
            if self._known_basis is None and box == self.richest_tile:
                self._known_basis = _principal_axes(sight)
            self._kept[box] = self._described(box, sight)
        self._kept[box] = tile = self._kept.pop(box)
        if len(self._kept) > TILES_KEPT:
            del self._kept[next(iter(self._kept))]
        return tile

    def features_at(self, cells: Box, places: Tensor) -> Tensor:
        """At x, y within a box of a tile's size at most. Unlike descriptions, these carry to another image."""
        return self._look(cells).at(places)

    def describe(self, features: Tensor) -> Tensor:
        mean, axes = self._basis()
        return (features - mean) @ axes

    def _basis(self) -> tuple[Tensor, Tensor]:
        if self._known_basis is None:
            self.tile(self.richest_tile)
        assert self._known_basis is not None
        return self._known_basis

    def _described(self, box: Box, sight: _Sight) -> Tile:
        (mean, axes), maps = self._basis(), [each for group in sight.groups for each in group]
        cells = box.grow(OVERLAP_CELLS).intersect(self.cells)
        total = (-mean @ axes)[:, None, None]
        for each, part in zip(maps, axes.split([len(each) for each in maps]), strict=True):
            reduced = functional.conv2d(each[None], part.T[..., None, None])
            enlarged = functional.interpolate(reduced, sight.cells.shape, mode="bilinear")
            total = total + enlarged[0, :, *cells.slices_in(sight.cells)]
        green = sight.green[cells.scaled(STRIDE).slices_in(sight.cells.scaled(STRIDE))]
        return Tile(cells, total.permute(1, 2, 0).contiguous().permute(2, 0, 1), green.copy())

    @torch.no_grad()
    def _look(self, cells: Box) -> _Sight:
        tiling = Tiling.of(self.source.size.reduced(self._downsample), self._runner.rules)
        window = tiling.window(cells.grow(OVERLAP_CELLS).scaled(STRIDE / tiling.alignment).scaled(tiling.alignment))
        pixels = read_window(self.source, window, self._downsample)
        brightest = brightest_value(self.source, self._runner.model.card)
        maps = self._runner.network.feature_maps(self._runner.network_input(pixels, brightest))
        decoded, deep, (texture,) = (
            [each[0].float() for each in group] for group in (maps.decoded, maps.deep, [maps.texture])
        )
        colour = functional.avg_pool2d(torch.from_numpy(pixels).permute(2, 0, 1) / 64, STRIDE)
        groups = [decoded, deep, [blurred(texture, 1.2)], [blurred(colour, 1.5)]]
        return _Sight(window.scaled(1 / STRIDE), groups, pixels[..., 1])


def _principal_axes(sight: _Sight) -> tuple[Tensor, Tensor]:
    """The mean features, and the matrix that takes them to a description in which each group has a spread of 1.

    The axes are half whitened: a rare kind of tissue stands out, and noise does not.
    """
    places = centres_of(sight.cells)
    features = sight.at(places[:: len(places) // BASIS_CELLS | 1])
    mean, blocks = features.mean(0), []
    widths = [sum(map(len, group)) for group in sight.groups]
    for group, kept in zip((features - mean).split(widths, 1), GROUP_WIDTHS, strict=True):
        variances, axes = torch.linalg.eigh(group.T @ group / len(group) + 1e-4 * torch.eye(group.shape[1]))
        spreads = variances[-kept:].sqrt()
        blocks.append(axes[:, -kept:] / (spreads * spreads.sum()).sqrt())
    return mean, torch.block_diag(*blocks)


@lru_cache(2)
def _float_runner(model: Model) -> FloatRunner:
    return FloatRunner(model, best_cpu())
