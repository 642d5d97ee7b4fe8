"""Rewrites a traced graph to compute in 8-bit integers, for one model's weights.

Convolutions get fixed ranges, so a pixel's result does not depend on the tile that it is in. A transformer's values
vary too much for that: its linear layers find their ranges as they run, and its few convolutions stay in float32.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from epith_core.inference.runtime.program import Levels, Program, as_integers, in_blocks
from epith_core.networks.model import Weights
from epith_core.networks.tile_rules import TileRules

LARGEST_PAIR = 126
"""Processors without VNNI add the products of two neighbouring channels in 16 bits, which more could overflow."""
DEEPEST_HEADROOM = 2.0
"""Real tissue excites the first layer about as much as the probe does, and the last ones up to twice as much."""
SURE_LOGIT = 6.4
"""Beyond this a probability rounds to 0 or 255, so the last layer needs no wider range."""
EVENING_OUT = 0.75
"""How much of a loud input channel's excess goes into a linear layer's weights, as an exponent.

A few channels are far louder than the rest, and would leave those only a few of the 256 levels.
"""
MOVING = ("MaxPool", "Resize", "Slice")
"""Operations that only move values about, and so keep their input's range."""
MIXING = ("Conv", "ConvTranspose", "Add", "Concat", "Relu", "LeakyRelu")


class Statistics(NamedTuple):
    """Of one of the graph's values, on the probe picture."""

    least: float
    most: float
    channel_means: np.ndarray
    channel_peaks: np.ndarray


def watched_values(traced: onnx.ModelProto) -> list[str]:
    """The values whose `Statistics` are needed."""
    if inputs := _linear_inputs(traced):
        return inputs
    return [node.output[0] for node in traced.graph.node if node.op_type in (*MOVING, *MIXING, "BatchNormalization")]


def quantised(traced: onnx.ModelProto, weights: Weights, pixels: Levels, seen: dict[str, Statistics]) -> Program:
    """`pixels` says what the bytes of a picture stand for in the network's input."""
    rules = TileRules(**{each.key: int(each.value) for each in traced.metadata_props if each.value != "None"})
    rewriter = _Rewriter(traced, weights, seen)
    graph = rewriter.rewrite(pixels)
    opsets = [*traced.opset_import, helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=traced.ir_version)
    floats, blocked = tuple(rewriter.floats), tuple(rewriter.blocked)
    return Program(model.SerializeToString(), rules, rewriter.multipliers, floats, blocked, rewriter.input_scales)


def _linear_inputs(traced: onnx.ModelProto) -> list[str]:
    nodes, weights = traced.graph.node, {each.name for each in traced.graph.input}
    matrices = {node.output[0] for node in nodes if node.op_type == "Transpose" and node.input[0] in weights}
    return [node.input[0] for node in nodes if node.op_type == "MatMul" and node.input[1] in matrices]


def _halves(conv: NodeProto) -> bool:
    strides, dilations, pads = (helper.get_node_attr_value(conv, name) for name in ("strides", "dilations", "pads"))
    return bool(strides == [2, 2] and dilations == [1, 1] and min(pads) > 0)


def _largest_pairs(weight: np.ndarray) -> np.ndarray:
    """For each output channel, the largest weight or sum of two that lie side by side in the runtime's order."""
    rows = np.moveaxis(weight, 1, -1).reshape(len(weight), -1).astype(np.float32)
    sums = 2 * rows if weight.shape[1] % 4 else rows[:, ::2] + rows[:, 1::2]
    return np.asarray(np.maximum(np.abs(sums).max(1), np.abs(rows).max(1)))


class _Rewriter:
    """Surrounds operations with QuantizeLinear and DequantizeLinear, which the runtime fuses into integer kernels."""

    def __init__(self, traced: onnx.ModelProto, weights: Weights, seen: dict[str, Statistics]) -> None:
        self.multipliers: dict[str, bytes] = {}
        self.floats: list[str] = []
        self.blocked: list[str] = []
        self.input_scales: dict[str, bytes] = {}
        self._traced, self._weights, self._seen = traced, weights, seen
        self._nodes: list[NodeProto] = []
        self._tensors = list(traced.graph.initializer)
        self._levels: dict[str, Levels] = {}
        self._readers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in traced.graph.node:
            for name in node.input:
                self._readers[name].append(node)
        self._convs = [node.output[0] for node in traced.graph.node if node.op_type == "Conv"]
        self._depth = 0
        self._done: set[str] = set()

    def rewrite(self, pixels: Levels) -> onnx.GraphProto:
        self._add_input("pixels", "input", pixels)
        if not _linear_inputs(self._traced):
            self._levels["input"] = pixels
        for node in self._traced.graph.node:
            if node.output[0] not in self._done:
                self._rewrite(node)
        inputs = [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "height", "width", 3])]
        outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)]
        return helper.make_graph(self._nodes, "network", inputs, outputs, self._tensors)

    def _rewrite(self, node: NodeProto) -> None:
        operands = node.input if node.op_type in ("Add", "Concat") else node.input[:1]
        if node.op_type == "Transpose" and self._only_reader(node.output[0], "MatMul") and operands[0] in self._weights:
            self._linear(node)
        elif node.op_type not in (*MOVING, *MIXING) or not all(name in self._levels for name in operands):
            self._add_float_weights(node.input)
            self._nodes.append(node)
        elif node.op_type in MOVING:
            self._add_rounded(node, list(node.input), node.output[0], self._levels[operands[0]])
        else:
            if node.op_type == "Conv" and operands[0] == "input" and _halves(node):
                node = self._on_blocks(node)
            inputs, output = self._conv_inputs(node) if node.op_type == "Conv" else (list(node.input), node.output[0])
            # Bytes that start at zero cut off what is negative, so a ReLU needs no operation of its own.
            if relu := self._absorb(output, "Relu"):
                output = relu.output[0]
            self._add_rounded(node, inputs, output, self._levels_of(output))

    def _add_float_weights(self, inputs: Iterable[str]) -> None:
        for name in inputs:
            if name in self._weights and name not in self.floats:
                self.floats.append(name)
                self._external(name, TensorProto.FLOAT, self._weights[name].shape)

    def _linear(self, transpose: NodeProto) -> None:
        name, product = transpose.input[0], self._absorb(transpose.output[0], "MatMul")
        assert product is not None
        peaks = self._seen[product.input[0]].channel_peaks
        scales = (np.maximum(peaks / (np.median(peaks) + 1e-12), 1) ** EVENING_OUT).astype("<f4")
        self.input_scales[name] = scales.tobytes()
        self._weights = {**self._weights, name: self._weights[name] * scales}
        self._add("Mul", [product.input[0], self._constant(f"{name}/evening", 1 / scales)], f"{name}/input")
        steps, _ = self._integer_weight(name, np.float32(1))
        inputs, output = [f"{name}/input", name, self._constant(f"{name}/step", steps)], product.output[0]
        if (add := self._only_reader(output, "Add")) and add.input[1] in self._weights:
            self._absorb(output, "Add")
            bias = self._constant(add.input[1], self._weights[add.input[1]].astype(np.float32))
            inputs, output = [*inputs, "", bias], add.output[0]
        self._add("DynamicQuantizeMatMul", inputs, output, domain="com.microsoft")

    def _on_blocks(self, conv: NodeProto) -> NodeProto:
        """The same convolution, on the picture's blocks of 2 × 2 pixels."""
        name, blocks = conv.input[1], f"{conv.output[0]}/blocks"
        padding = self._weights[name].shape[2] // 2
        self._weights = {**self._weights, name: in_blocks(self._weights[name])}
        self.blocked.append(name)
        shape, end, rows, step = (
            self._constant(f"{blocks}/{index}", np.array(each))
            for index, each in enumerate(([1, 0, -1, 6], [2**31], [1], [2]))
        )
        self._add("Reshape", ["pixels", shape], f"{blocks}/pairs")
        for row in (0, 1):
            start = self._constant(f"{blocks}/from {row}", np.array([row]))
            self._add("Slice", [f"{blocks}/pairs", start, end, rows, step], f"{blocks}/row {row}")
        self._add("Concat", [f"{blocks}/row 0", f"{blocks}/row 1"], f"{blocks}/pixels", axis=3)
        self._add_input(f"{blocks}/pixels", blocks, self._levels["input"])
        self._levels[blocks] = self._levels["input"]
        self._seen[blocks] = self._seen["input"]._replace(channel_means=np.tile(self._seen["input"].channel_means, 4))
        pads = [(padding + 1) // 2] * 2 + [padding // 2] * 2
        return helper.make_node("Conv", [blocks, *conv.input[1:]], conv.output, pads=pads)

    def _add_input(self, pixels: str, name: str, levels: Levels) -> None:
        self._add("Transpose", [pixels], f"{name}/bytes", perm=[0, 3, 1, 2])
        self._add("DequantizeLinear", [f"{name}/bytes", *self._constants_for(name, levels)], name)

    def _conv_inputs(self, conv: NodeProto) -> tuple[list[str], str]:
        """Also the output's name, which is the batch norm's if one follows: that is folded in."""
        features, name, *rest = conv.input
        self._depth, output, weight = self._convs.index(conv.output[0]), conv.output[0], self._weights[name]
        gain = np.ones(len(weight))
        bias = self._weights[rest[0]].astype(float) if rest else np.zeros(len(weight))
        if norm := self._absorb(output, "BatchNormalization"):
            scale, shift, mean, variance = (self._weights[each].astype(float) for each in norm.input[1:])
            gain = scale / np.sqrt(variance + helper.get_node_attr_value(norm, "epsilon"))
            bias, output = (bias - mean) * gain + shift, norm.output[0]
        steps, whole = self._integer_weight(name, gain)
        # The bias makes up for the rounded weights, so that a typical input gives just what it should.
        lost = weight.sum((2, 3), float) * gain[:, None] - whole.sum((2, 3)) * steps[:, None]
        bias = bias + lost @ self._seen[features].channel_means
        bias_steps = steps * np.float32(self._levels[features].step)
        whole_bias = self._constant(f"{name}/bias", np.rint(bias / bias_steps).clip(-(2**30), 2**30).astype(np.int32))
        kernel = [name, self._constant(f"{name}/step", steps), self._constant(f"{name}/0", np.zeros(len(steps), "i1"))]
        self._add("DequantizeLinear", kernel, f"{name}/real", axis=0)
        bias_step = self._constant(f"{name}/bias step", bias_steps)
        self._add("DequantizeLinear", [whole_bias, bias_step], f"{name}/real bias", axis=0)
        return [features, f"{name}/real", f"{name}/real bias"], output

    def _integer_weight(self, name: str, gain: Any) -> tuple[np.ndarray, np.ndarray]:
        """What 1 stands for in each output channel, and the whole numbers."""
        weight = self._weights[name]
        largest = _largest_pairs(weight) * np.abs(gain)
        # A dead channel needs steps that are still large enough to hold its bias.
        steps = (np.maximum(largest, 1e-3 * largest.max() + 1e-12) / LARGEST_PAIR).astype(np.float32)
        multipliers = (gain / steps).astype("<f4")
        whole = as_integers(weight, multipliers)
        self.multipliers[name] = multipliers.tobytes()
        self._external(name, TensorProto.INT8, whole.shape)
        return steps, whole

    def _levels_of(self, name: str) -> Levels:
        if self._depth == len(self._convs) - 1:
            return Levels.spanning(-SURE_LOGIT, SURE_LOGIT)
        headroom = 1 + (DEEPEST_HEADROOM - 1) * self._depth / len(self._convs)
        return Levels.spanning(self._seen[name].least * headroom, self._seen[name].most * headroom)

    def _add_rounded(self, node: NodeProto, inputs: list[str], output: str, levels: Levels) -> None:
        self._levels[output] = levels
        self._add_float_weights(inputs)
        constants = self._constants_for(output, levels)
        self._add(node.op_type, inputs, f"{output}/exact").attribute.extend(node.attribute)
        self._add("QuantizeLinear", [f"{output}/exact", *constants], f"{output}/bytes")
        self._add("DequantizeLinear", [f"{output}/bytes", *constants], output)

    def _only_reader(self, name: str, operation: str) -> NodeProto | None:
        readers = self._readers[name]
        return readers[0] if [each.op_type for each in readers] == [operation] else None

    def _absorb(self, name: str, operation: str) -> NodeProto | None:
        if reader := self._only_reader(name, operation):
            self._done.add(reader.output[0])
        return reader

    def _add(self, operation: str, inputs: list[str], output: str, **attributes: Any) -> NodeProto:
        self._nodes.append(helper.make_node(operation, inputs, [output], **attributes))
        return self._nodes[-1]

    def _constants_for(self, name: str, levels: Levels) -> list[str]:
        return [
            self._constant(f"{name}/step", np.array(levels.step, np.float32)),
            self._constant(f"{name}/zero", np.array(levels.zero, np.uint8)),
        ]

    def _constant(self, name: str, values: np.ndarray) -> str:
        self._tensors.append(numpy_helper.from_array(values, name))
        return name

    def _external(self, name: str, data_type: int, shape: tuple[int, ...]) -> None:
        tensor = TensorProto(name=name, data_type=data_type, dims=shape, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="weights")
        self._tensors.append(tensor)
