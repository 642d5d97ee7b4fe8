import numpy as np
import pytest


@pytest.fixture(scope="session")
def blotches():
    """Makes a random mask of a few chunks, in which many blocks meet at the chunks' borders and corners."""

    def make(seed, shape=(1100, 1050)):
        random = np.random.default_rng(seed)
        block = int(random.choice([8, 16, 32]))
        coarse = random.random((shape[0] // block + 1, shape[1] // block + 1)) < random.uniform(0.3, 0.7)
        pixels = np.kron(coarse, np.ones((block, block), bool))[: shape[0], : shape[1]]
        pixels[490:530, 490:530] = random.random(pixels[490:530, 490:530].shape) < 0.5
        return pixels

    return make
