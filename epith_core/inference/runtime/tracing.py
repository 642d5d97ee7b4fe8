"""A torch network's forward pass as an ONNX graph. It holds no weights, so it serves every model of its shape."""

import logging
import warnings
from dataclasses import asdict

import onnx
import torch

from epith_core.networks.network import Network

OPSET = 21


def traced(network: Network) -> onnx.ModelProto:
    """Its inputs are `input` and the weights, under their names in the model file. Its metadata are the tile rules."""
    any_side = torch.export.Dim.DYNAMIC
    # The exporter's remarks are about its own workings, and mean nothing to a user.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 3, 192, 256),),
            input_names=["input"],
            output_names=["logits"],
            dynamic_shapes=({2: any_side, 3: any_side},),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    for name in list(graph.initializers):
        weight = graph.initializers.pop(name)
        weight.const_value = None
        graph.inputs.append(weight)
    program.optimize()
    model: onnx.ModelProto = program.model_proto
    # These notes hold stack traces, with this computer's paths.
    for part in (model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        del part.metadata_props[:]  # type: ignore[attr-defined]
    del model.graph.value_info[:]
    onnx.helper.set_model_props(model, {name: str(value) for name, value in asdict(network.rules).items()})
    return model
