import cv2
import numpy as np
import pytest
import torch

from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.runtime.probe import probe_picture
from epith_core.networks.card import ModelCard
from epith_core.networks.model import Model
from epith_core.networks.model_file import build_network, load_model, model_of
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
        return model_of(build_network(card), card)

    return make


@pytest.fixture(scope="session")
def stand_in():
    """Makes a runner at 1 µm/px for a network that is in no registry."""

    def make(network):
        model = Model(ModelCard("stand-in", "compact", 1.0), {}, "", "")
        vars(model)["network"] = network
        return FloatRunner(model, PLAIN_CPU)

    return make


@pytest.fixture(scope="session")
def tissue():
    """Makes a picture with tissue from edge to edge. It is not the one that ranges are found on."""

    def make(width, height):
        repeated = cv2.copyMakeBorder(probe_picture(1), 0, height, 0, width, cv2.BORDER_WRAP)
        return np.minimum(repeated[:height, :width], np.array([245, 215, 235], np.uint8))

    return make
