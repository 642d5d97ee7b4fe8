"""From a traced graph and a model's weights to its program: ranges are found, and the result checked, on a probe."""

from dataclasses import replace

import numpy as np
import onnx

from epith_core.inference.runtime.probe import probe_picture
from epith_core.inference.runtime.program import Levels, Program
from epith_core.inference.runtime.quantising import Statistics, quantised, watched_values
from epith_core.inference.runtime.session import open_session
from epith_core.networks.model import Weights


def build_program(traced_graph: bytes, weights: Weights, pixels: Levels) -> Program:
    traced, probe = onnx.load_from_string(traced_graph), probe_picture()[None]
    inputs = ((probe.astype(np.float32) - pixels.zero) * np.float32(pixels.step)).transpose(0, 3, 1, 2)
    names = watched_values(traced)
    exact, *values = _run_in_floats(traced, weights, inputs, names)
    seen = dict(zip(["input", *names], map(_statistics, [inputs, *values]), strict=True))
    program = quantised(traced, weights, pixels, seen)
    (rounded,) = program.start(weights, threads=1).run(None, {"pixels": probe})
    return replace(program, mean_error=float(np.abs(np.tanh(rounded / 2) - np.tanh(exact / 2))[:, 0].mean() / 2))


def _run_in_floats(traced: onnx.ModelProto, weights: Weights, inputs: np.ndarray, also: list[str]) -> list[np.ndarray]:
    """The logits, then those other values."""
    watched = onnx.ModelProto()
    watched.CopyFrom(traced)
    watched.graph.output.extend(onnx.ValueInfoProto(name=name) for name in also if name != "logits")
    feed = {each.name: weights[each.name] for each in traced.graph.input[1:]}
    feed = {name: each.astype(np.float32) if each.dtype.kind == "f" else each for name, each in feed.items()}
    # On one thread, the last digits are the same on every run.
    session = open_session(watched.SerializeToString(), {}, threads=1)
    return list(session.run(["logits", *also], {"input": inputs, **feed}))


def _statistics(values: np.ndarray) -> Statistics:
    """Of feature maps, or of tokens, which have their channels last."""
    others = (0, 2, 3) if values.ndim == 4 else (0, 1)
    return Statistics(float(values.min()), float(values.max()), values.mean(others, float), np.abs(values).max(others))
