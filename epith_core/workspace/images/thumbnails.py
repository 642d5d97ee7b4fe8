"""The small pictures in the list of images."""

import cv2
import numpy as np

from epith_core.images.rgb import Pixels
from epith_core.masks.chunkwise import resampled
from epith_core.masks.files.overlay import draw_outlines
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import cache_file, open_source
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.readings.truth import truth_mask

SIDE_PX = 240


def thumbnail(workspace: Workspace, image: Image, *, outlined: bool) -> bytes:
    """A JPEG; if `outlined`, with the current model's prediction and the approved truth."""
    downsample = max(1.0, max(image.size) / SIDE_PX)
    box, path = image.size.reduced(downsample).box, cache_file(workspace, image.content_hash, "jpg")
    if not path.exists():
        workspace.save_file(path, _jpeg(open_source(workspace, image).read(box, downsample)))
    if not outlined:
        return path.read_bytes()
    prediction = find_prediction(workspace, image.id, current_model(workspace).content_hash)
    masks = predicted_mask(workspace, prediction) if prediction else None, truth_mask(workspace, image)
    predicted, truth = (
        None if mask is None else resampled(mask, box, downsample / image.mask_downsample) for mask in masks
    )
    tissue = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)
    return _jpeg(draw_outlines(tissue, predicted, truth))


def _jpeg(pixels: Pixels) -> bytes:
    return cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
