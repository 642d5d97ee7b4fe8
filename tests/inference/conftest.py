import cv2
import numpy as np
import pytest
import torch

from epith_core.inference.probe import probe_picture
from epith_core.networks.card import ModelCard
from epith_core.networks.model_file import Model, build_network, load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """These windows are small, and on a busy machine torch's threads spend far longer waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def default_model():
    return load_model(SHIPPED_MODELS[DEFAULT_MODEL])


@pytest.fixture(scope="session")
def untrained():
    """Makes a model at 1 µm/px with seeded weights."""

    def make(architecture, **fields):
        torch.manual_seed(0)
        card = ModelCard(architecture, architecture, 1.0, **fields)
        return Model(build_network(card).eval().requires_grad_(False), card, "")

    return make


@pytest.fixture(scope="session")
def tissue():
    """Makes a picture with tissue from edge to edge. It is not the one that ranges are found on."""

    def make(width, height):
        repeated = cv2.copyMakeBorder(probe_picture(1), 0, height, 0, width, cv2.BORDER_WRAP)
        return np.minimum(repeated[:height, :width], np.array([245, 215, 235], np.uint8))

    return make
