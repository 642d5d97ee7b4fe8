"""Images with predictions whose pixels the test chooses, so that nothing here depends on a model's weights."""

from dataclasses import asdict, replace
from itertools import count
from uuid import uuid4

import imagecodecs
import numpy as np
import tifffile

from epith_core.geometry import Box, Size
from epith_core.inference.version import PIPELINE_VERSION
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import EPITHELIUM, count_flags
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.settings import OutlineSettings
from epith_core.masks.tools.brush import rectangle
from epith_core.scale import Scale
from epith_core.store.tables import StoredPrediction
from epith_core.workspace.images.library import add_image, examine
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import UnstoredPrediction, store_predictions
from epith_core.workspace.review.scene import Scene, Shown
from epith_core.workspace.review.stream import Envelope, apply_command
from tests.samples import add_picture, tissue

SURE, UNSURE = Box(40, 40, 120, 100), Box(200, 40, 280, 100)
"""A picture's two predicted objects, in mask pixels: at probabilities of 0.98 and 0.6."""
SLIDE = Size(12_288, 8_192)
_seeds = count(100)


def picture_scene(workspace, reviewer="reviewer-a", **options):
    seed = next(_seeds)
    return predicted_scene(workspace, add_picture(workspace, f"picture-{seed}.png", seed=seed, **options), reviewer)


def slide_scene(workspace, reviewer="reviewer-a"):
    """At 0.5 µm/px, so a mask pixel is two image pixels across."""
    seed = next(_seeds)
    path = workspace.home.parent / f"slide-{seed}.tif"
    tile = bytes(imagecodecs.jpeg8_encode(tissue(256, 256, seed)[0], level=30, subsampling="420"))
    with tifffile.TiffWriter(path) as file:
        for downsample in (1, 4, 16):
            box = SLIDE.reduced(downsample).box
            layout = {"shape": (*box.shape, 3), "dtype": "uint8", "tile": (256, 256), "compression": "jpeg"}
            file.write((tile for _ in box.tiles(256)), **layout, subfiletype=int(downsample > 1), metadata=None)
    image = add_image(
        workspace, examine(workspace, path, scale=Scale(0.5)), author="importer", batch="tests", in_place=True
    )
    return predicted_scene(workspace, image, reviewer)


def showing(scene, **changes):
    return Scene.of(scene.workspace, replace(scene.shown, **changes))


def envelope(scene, command, **fields):
    """From a browser that shows the outline as it is now."""
    return Envelope(
        **{"id": uuid4().hex, "revision": scene.desk.state().revision} | fields, shown=scene.shown, command=command
    )


def send(scene, *commands):
    """Returns the last one's receipt."""
    return [apply_command(scene.workspace, envelope(scene, command)) for command in commands][-1]


def corners(left, top, right, bottom):
    return (left, top), (right, top), (right, bottom), (left, bottom)


def drawn(scene, box=None):
    """Where the reviewer's working mask has epithelium."""
    return scene.desk.working_mask().read(box) & EPITHELIUM > 0


def boxes(*wanted, shape=(240, 320)):
    pixels = np.zeros(shape, bool)
    for box in wanted:
        pixels[box.top : box.bottom, box.left : box.right] = True
    return pixels


def distances(point, box):
    """From a point to the centre of each pixel of a box."""
    rows, columns = np.mgrid[box.top : box.bottom, box.left : box.right] + 0.5
    return np.hypot(columns - point[0], rows - point[1])


def predicted_scene(workspace, image, reviewer="reviewer-a", model=None, sure=SURE):
    cells, model = rectangle(image.mask_size, sure, 250), model or current_model(workspace)
    cells.write(UNSURE, np.full(UNSURE.shape, 153, np.uint8))
    step, scale = image.mask_downsample, image.working_microns_per_pixel
    mask = outline_mask(ProbabilityMap(cells, step), image.mask_size, step, scale, OutlineSettings())
    row = StoredPrediction(
        image_id=image.id,
        model_hash=model.content_hash,
        model_name=model.name,
        microns_per_pixel=scale,
        pipeline_version=PIPELINE_VERSION,
        probability_downsample=step,
        settings=asdict(OutlineSettings()),
        epithelium_pixels=count_flags(mask, EPITHELIUM, EPITHELIUM),
        uncertainty=image.id / 1000,
        device="CPU",
        seconds=0,
    )
    store_predictions(workspace, [UnstoredPrediction(row, cells, mask)])
    return Scene.of(workspace, Shown(image.id, image.content_hash, reviewer, row.id))
