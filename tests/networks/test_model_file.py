import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from epith_core.errors import InputError, StorageError
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import predict_with
from epith_core.inference.runtime.programs import SHIPPED_FOLDER
from epith_core.masks.settings import PRESETS
from epith_core.networks.card import ModelCard, Score, named_cases, read_card
from epith_core.networks.model_file import build_network, load_model, save_model
from epith_core.networks.shipped import SHIPPED_MODELS, WEIGHTS_FOLDER

CARD = ModelCard(
    "mine", "epithnet-16", 1.5, outline=PRESETS["epithnet"], parent="compact", case_marks=("a", "ü"),
    truth_versions=(3,), scores=(Score("held out", "jaccard", 0.5, 4),),
)  # fmt: skip


@pytest.fixture
def path(tmp_path):
    save_model(build_network(CARD), CARD, tmp_path / "mine.safetensors")
    return tmp_path / "mine.safetensors"


def test_the_card_comes_back_as_it_was_without_torch(path):
    assert read_card(path) == CARD
    code = "import sys, pathlib; from epith_core.networks.card import read_card; read_card(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules", path], check=True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 3, "novelty": 1}, "newer version"),
        ({"architecture": "other"}, "architecture must be"),
        ({"architecture": "epithnet-32"}, "does not hold the weights"),
        ({"tells_kinds": True}, "cannot tell squamous"),
        ({"output_stride": 3}, "output stride"),
        ({"microns_per_pixel": 1e-9}, "scale"),
        ({"microns_per_pixel": "2"}, "no valid model card"),
        ({"trained_cases": "abc"}, "no valid model card"),
        ({"novelty": 1}, "no valid model card"),
        ({"outline": {"treshold": 0.3}}, "no valid model card"),
        ({"colour_spaces": []}, "colour space"),
        ({"outline": {"dilate_um": 1e12}}, "out of range"),
        ({"scores": [{"data": "x", "metric": "dice", "value": float("inf"), "image_count": 1}]}, "no valid model card"),
    ],
)
def test_a_bad_card_is_refused_with_its_cause(path, change, words):
    header = json.dumps(json.loads(CARD.to_metadata()["epith"]) | change)
    save_file(load_file(path), path.with_name("bad.safetensors"), {"epith": header})
    with pytest.raises(InputError, match=rf"^bad\.safetensors.*{words}"):
        load_model(path.with_name("bad.safetensors"))


def test_a_card_of_the_first_format_is_a_model_with_one_output(path):
    values = json.loads(CARD.to_metadata()["epith"]) | {"format_version": 1}
    del values["tells_kinds"], values["screened"]
    save_file(load_file(path), path.with_name("old.safetensors"), {"epith": json.dumps(values)})
    model = load_model(path.with_name("old.safetensors"))
    assert model.card == CARD
    assert model.network(torch.zeros(1, 3, 32, 32)).shape[1] == 1


def test_files_that_are_not_whole_models_are_refused(path):
    weights, bad = load_file(path), path.with_name("bad.safetensors")
    for write, words in (
        (lambda: None, "missing"),
        (lambda: bad.write_bytes(path.read_bytes()[:-10]), "not a whole safetensors file"),
        (lambda: torch.save(weights, bad), "not a whole safetensors file"),
        (lambda: save_file(weights, bad), "no valid model card"),
        (lambda: save_file(weights | {"head.bias": weights["head.bias"] / 0}, bad, CARD.to_metadata()), "damaged"),
    ):
        write()
        with pytest.raises(InputError, match=words):
            load_model(bad)


def test_a_failed_save_leaves_the_old_file(path):
    before, network = path.read_bytes(), build_network(CARD)
    with pytest.raises(StorageError):
        save_model(network, CARD, path / "inside a file")
    network.head.bias.data.fill_(1e6)
    with pytest.raises(InputError, match="diverged"):
        save_model(network, CARD, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_the_shipped_models_are_small_and_say_what_they_learned_from():
    assert sum(path.stat().st_size for path in (*WEIGHTS_FOLDER.iterdir(), *SHIPPED_FOLDER.iterdir())) <= 80_000_000
    for name, path in SHIPPED_MODELS.items():
        card = read_card(path)
        assert card.name == card.architecture == name
        assert all(words in card.description for words in ("model-labelled", "no cervical cohort", "not diagnosis"))
        assert card.image_marks
        assert not any(case.startswith(("colon-glas", "skin-pas")) for case in named_cases(path) or ())


def glass_of_many_tints():
    tints = ((255, 255, 255), (240, 215, 230), (230, 190, 210), (200, 205, 235), (225, 210, 160), (170,) * 3, (0,) * 3)
    return [np.clip(np.random.default_rng(0).normal(tint, 2, (96, 96, 3)), 0, 255).astype(np.uint8) for tint in tints]


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_no_shipped_model_marks_glass_of_any_tint(name):
    runner = FloatRunner(load_model(SHIPPED_MODELS[name]), PLAIN_CPU)
    for glass in glass_of_many_tints():
        assert predict_with(runner, ArrayImage(glass), 1.0).probability.raster.read().max() < 64


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_shipped_network_needs_no_tissue_finder_to_leave_glass_alone(name):
    runner = FloatRunner(load_model(SHIPPED_MODELS[name]), PLAIN_CPU)
    assert all(runner.probabilities(glass, 255)[0, 8:16, 8:16].max() < 16 for glass in glass_of_many_tints())
