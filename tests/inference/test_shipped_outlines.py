"""What `compact` and `accurate` make of pictures as people bring them."""

import cv2
import numpy as np
import pytest
from skimage.data import immunohistochemistry

from epith_core.images.pyramid import ArrayImage
from epith_core.inference.predict import cached_model, predict
from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL, SHIPPED_MODELS


@pytest.fixture(params=[DEFAULT_MODEL, ACCURATE_MODEL])
def outputs(request):
    """Gives where a picture is marked, and where it would be called squamous."""

    def run(pixels, microns_per_pixel):
        image = ArrayImage(np.ascontiguousarray(pixels, np.uint8))
        found = predict(image, cached_model(SHIPPED_MODELS[request.param]), microns_per_pixel)
        return [each.read(image.size.box) >= 128 for each in (found.probability, found.squamous)]

    return run


def picture(data, name):
    return cv2.imread(data / name, cv2.IMREAD_COLOR_RGB)


def test_ink_of_any_colour_a_bar_and_letters_on_stroma_are_not_marked(data, outputs):
    pixels = picture(data, "no-epithelium/train/images/keloid-scar_x3216_y9516.jpg")[:400, :640].astype(float)
    for index, passed in enumerate([(0.2, 0.3, 0.8), (0.15, 0.13, 0.17), (0.2, 0.6, 0.3), (0.8, 0.2, 0.3)]):
        stroke = cv2.line(np.zeros((400, 640)), (80 + 160 * index, 0), (80 + 160 * index, 260), 1, 110)
        pixels *= np.array(passed) ** cv2.GaussianBlur(stroke, (0, 0), 10)[..., None]
    pixels = cv2.rectangle(pixels.astype(np.uint8), (30, 370), (230, 385), (255, 255, 255), cv2.FILLED)
    cv2.putText(pixels, "200 um", (260, 385), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 4)
    assert outputs(pixels, 1.0)[0].mean() < 0.01


def test_brown_glands_are_marked_and_their_pale_stroma_is_not(outputs):
    marked, _ = outputs(immunohistochemistry(), 0.7)
    assert marked[20:180, 30:230].mean() > 0.9 and marked[340:430, 280:370].mean() > 0.9
    assert marked[290:480, 185:235].mean() < 0.1 and marked[360:500, 440:].mean() < 0.1


def test_epidermis_is_called_squamous_and_colon_glandular(data, outputs):
    marked, squamous = outputs(picture(data, "squamous/train/images/EAS22_x360_y2320.jpg")[300:700, 300:700], 1.05)
    assert squamous[marked].mean() > 0.95
    marked, squamous = outputs(picture(data, "colon-glas/train/images/train_20.jpg"), 0.62)
    assert squamous[marked].mean() < 0.05
