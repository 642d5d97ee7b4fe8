"""Networks in 8-bit integers, against torch in float32."""

import copy
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import predict_with
from epith_core.inference.runner import processor_runner
from epith_core.inference.runtime import programs
from epith_core.inference.runtime.probe import probe_picture
from epith_core.networks.model import read_model
from epith_core.networks.model_file import model_of
from epith_core.networks.shipped import SHIPPED_MODELS


def cells(runner, image, microns_per_pixel):
    return predict_with(runner, image, microns_per_pixel).probability.raster.read().astype(int)


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_integers_move_a_real_mask_by_under_a_hundredth_of_dice(data, name):
    model = read_model(SHIPPED_MODELS[name])
    with open_image(data / "squamous/train/images/granular-cell-tumor_x1710_y3270.jpg") as whole:
        image = ArrayImage(whole.read(whole.size.box)[300:640, 500:1180])
    fast = processor_runner(model)
    marked, exact = (cells(runner, image, 1.0) >= 128 for runner in (fast, FloatRunner(model, PLAIN_CPU)))
    assert fast.label == "CPU (int8)"
    assert 2 * (marked & exact).sum() / (marked.sum() + exact.sum()) > 0.99


@pytest.mark.parametrize(("name", "size", "most"), [("compact", (401, 533), 400**2), ("epithnet-mc", (131, 70), 1)])
def test_integers_leave_no_seams(tissue, name, size, most):
    runner, image = processor_runner(read_model(SHIPPED_MODELS[name])), ArrayImage(tissue(*size))
    whole = cells(runner, image, 2.0)
    runner.most_pixels = most
    assert whole.any()
    assert np.array_equal(cells(runner, image, 2.0), whole)


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_no_two_neighbouring_weights_can_overflow_a_processor_without_vnni(name):
    model = read_model(SHIPPED_MODELS[name])
    program = programs.program_for(model)
    for key in program.multipliers:
        whole = program.integers(key, model.weights).astype(int)
        rows = whole.T if whole.ndim == 2 else np.moveaxis(whole, 1, -1).reshape(len(whole), -1)
        assert 255 * np.abs(rows[:, :-1:2] + rows[:, 1::2]).max() < 2**15


def test_the_integer_kernels_give_what_the_graph_says(default_model, monkeypatch):
    """Unfused, the same graph is computed in float32, where nothing can overflow."""
    pixels, fused = probe_picture(2), processor_runner(default_model)
    pixels[:100] = 255
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: options)
    plain = processor_runner(default_model)
    assert np.abs(fused.probabilities(pixels, 255) - plain.probabilities(pixels, 255).astype(int))[0].mean() < 1.5


def test_a_model_that_integers_would_spoil_runs_in_floating_point(default_model):
    network = copy.deepcopy(default_model.network)
    # The same function, with one channel so large that 8 bits leave nothing for the others.
    block = network.stage4[0]
    block.first[1].weight[0] *= 1e3
    block.first[1].bias[0] = block.first[1].bias[0].abs() * 1e3 + 1e3
    block.second[0].weight[:, 0] /= 1e3
    assert "int8" not in processor_runner(model_of(network, default_model.card)).label


def test_a_new_model_is_prepared_once_and_again_if_its_cache_is_damaged(default_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EPITH_CACHE", str(tmp_path))
    mine = model_of(default_model.network, replace(default_model.card, name="mine"))
    first = programs.program_for(mine)
    (kept,) = (tmp_path / "programs").iterdir()
    # With no weights, a program can only come from the cache.
    assert programs.program_for(replace(mine, weights={})) == first
    kept.write_bytes(kept.read_bytes()[:-9])
    assert programs.program_for(mine) == first
    monkeypatch.setenv("EPITH_CACHE", str(kept))
    assert programs.program_for(mine) == first


def test_the_shipped_models_need_no_torch_no_cache_and_send_no_telemetry(tmp_path, tissue):
    Image.fromarray(tissue(200, 150)).save(tmp_path / "a.png")
    home = tmp_path / "home"
    home.mkdir()
    code = f"""
import os, sys
seen = []
def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        seen.append(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(note)
from epith_core.cli import epith
for name in {list(SHIPPED_MODELS)}:
    epith(["segment", "a.png", "--out", name, "--model", name], standalone_mode=False)
assert seen == ["1"], seen
assert not {{"torch", "onnx"}} & sys.modules.keys()
"""
    if torch.backends.mps.is_available():
        pytest.skip("Apple's GPU needs torch")
    changes = {"HOME": str(home), "EPITH_CACHE": str(home), "ORT_DISABLE_TELEMETRY": "0", "CUDA_VISIBLE_DEVICES": "-1"}
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path, env=os.environ | changes)
    # With telemetry on, the runtime would keep an identifier of this computer there.
    assert not list(home.iterdir())
    assert len(list(programs.SHIPPED_FOLDER.glob("*.program"))) == len(SHIPPED_MODELS) + 1


def test_a_transformers_loud_channels_do_not_drown_the_rest():
    # With one range for all its channels, the error is twice as large.
    assert programs.program_for(read_model(SHIPPED_MODELS["accurate"])).mean_error < 0.006
