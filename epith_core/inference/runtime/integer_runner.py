"""A model run by ONNX Runtime."""

import numpy as np
from numpy.typing import NDArray

from epith_core.images.rgb import Pixels
from epith_core.inference.runner import PROCESSOR_BYTES
from epith_core.inference.runtime.program import Program
from epith_core.inference.runtime.programs import program_for
from epith_core.inference.runtime.session import OUT_OF_MEMORY, RuntimeFailure, thread_count
from epith_core.networks.model import Model

BYTES_A_VALUE = 2
"""One for the value, and the rest for the runtime's working space."""
LARGEST_MEAN_ERROR = 0.02
"""Of the probability, on the probe picture. A model that integers move by more runs in floating point."""


class IntegerRunner:
    label = "CPU (int8)"
    on_processor = True

    def __init__(self, model: Model, program: Program) -> None:
        self.model, self.rules = model, program.rules
        self.most_pixels = PROCESSOR_BYTES // BYTES_A_VALUE // program.rules.values_a_pixel
        self._session = program.start(model.weights, thread_count())

    def probabilities(self, pixels: Pixels, brightest: float) -> NDArray[np.uint8]:
        try:
            (logits,) = self._session.run(None, {"pixels": np.ascontiguousarray(pixels)[None]})
        except RuntimeFailure as error:
            if any(words in str(error) for words in OUT_OF_MEMORY):
                raise MemoryError from error
            raise
        return np.asarray((np.tanh(logits[0] / 2) * 127.5 + 128).astype(np.uint8))


def integer_runner(model: Model) -> IntegerRunner | None:
    program = program_for(model)
    return IntegerRunner(model, program) if program and program.mean_error <= LARGEST_MEAN_ERROR else None
