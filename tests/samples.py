"""Small generated inputs."""

import json

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file

from epith_core.masks.raster import Raster
from epith_core.networks.card import read_card
from epith_core.networks.shipped import SHIPPED_MODELS
from epith_core.scale import Scale
from epith_core.workspace.images.library import add_image, examine

X40 = 0.25


def tissue(width=320, height=240, seed=0):
    """An RGB picture of a band crowded with nuclei over pink stroma, and the band's mask."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:height, :width]
    band = np.abs(rows - height * (0.45 + 0.1 * np.sin(columns / 70 + seed))) < height * 0.2
    pixels = np.where(band[..., None], (190, 125, 185), (238, 170, 200)).astype(np.uint8)
    for x, y in random.integers(0, (width, height), (width * height // 110, 2)).tolist():
        if band[y, x] or random.random() < 0.06:
            cv2.circle(pixels, (x, y), 3, (85, 45, 135), -1, cv2.LINE_AA)
    return np.clip(pixels + random.normal(0, 5, pixels.shape), 0, 255).astype(np.uint8), band


def tissue_at_x40(data):
    """A real picture of squamous epithelium, enlarged to `X40`, and its mask."""
    folder, name, place = data / "squamous" / "test", "fistula_x26132_y20200", np.s_[200:900, 500:1324]
    pixels = cv2.imread(folder / "images" / f"{name}.jpg", cv2.IMREAD_COLOR_RGB)[place]
    mask = cv2.imread(folder / "masks" / f"{name}.png", cv2.IMREAD_GRAYSCALE)[place]
    return cv2.resize(pixels, (2670, 2268), interpolation=cv2.INTER_CUBIC), cv2.resize(mask, (2670, 2268)) > 127


def write_png(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = pixels * np.uint8(255) if pixels.dtype == bool else pixels[..., ::-1]
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
    return path


def add_picture(workspace, name="picture.png", *, width=320, height=240, seed=0, with_truth=False, mpp=None, **details):
    pixels, band = tissue(width, height, seed)
    path = write_png(workspace.home.parent / "incoming" / "picture.png", pixels)
    truth = Raster.from_array(band) if with_truth else None
    candidate = examine(workspace, path, name, Scale(mpp), estimate=False)
    candidate.image.scale_checked = True  # An estimate of drawn tissue would be arbitrary.
    return add_image(workspace, candidate, author="importer", batch="tests", truth=truth, **details)


def patch_of(size, box, selected, value):
    patch = Raster(size)
    patch.write(box, selected * np.uint8(value))
    return patch


def released_model(path, image):
    """As the first release wrote them: the card names the case."""
    card = {"format_version": 1, "name": "old", "architecture": "epithnet-64", "microns_per_pixel": 1.0}
    shipped = read_card(SHIPPED_MODELS["epithnet-64"])
    card |= {"normalisation": shipped.normalisation, "colour_spaces": shipped.colour_spaces}
    card |= {"trained_cases": [image.case, "kept"], "trained_images": [image.content_hash]}
    save_file(load_file(SHIPPED_MODELS["epithnet-64"]), path, {"epith": json.dumps(card)})
    return path
