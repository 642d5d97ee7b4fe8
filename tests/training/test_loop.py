"""These run on the best device there is, so on a machine with a GPU they test that path."""

from dataclasses import replace

import pytest
import torch

from epith_core.errors import Cancelled, InputError
from epith_core.inference.device import best_device
from epith_core.networks.card import image_mark
from epith_core.networks.colour import network_input
from epith_core.networks.model_file import load_model, save_model
from epith_core.networks.shipped import SHIPPED_MODELS
from epith_core.training import loop
from epith_core.training.curve import Budget
from epith_core.training.loop import Run, train_model
from epith_core.training.recipes import RECIPES, Augmentation, fine_tune_recipe
from epith_core.training.scoring import confusion_on
from epith_core.training.ship import widened
from tests.samples import tissue

SMALL = replace(RECIPES["epithnet-16"], crop_px=48, batch_size=4, augmentation=Augmentation(360, flips=True))


@pytest.fixture(autouse=True)
def short_validation(monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_PIXELS", 2000)


def test_it_learns_to_outline_a_picture_that_it_has_not_seen(sample_of, tmp_path):
    curves = []
    run = Run([sample_of(0), sample_of(1)], SMALL, Budget(steps=32), validation=[sample_of(2)])
    save_model(*train_model("mine", run, on_curve=curves.append), tmp_path / "mine.safetensors")
    assert confusion_on(sample_of(3), load_model(tmp_path / "mine.safetensors")).scores()["jaccard"] > 0.85
    first, *_, last = curves[-1]
    assert last.step == 32 and last.validation_loss < first.validation_loss


@pytest.mark.parametrize("name", [name for name in RECIPES if "32" not in name and "epithnet-64" not in name])
def test_every_kind_of_recipe_trains_the_network_that_its_card_names(sample_of, name):
    recipe = replace(RECIPES[name], batch_size=2, crop_px=min(64, RECIPES[name].crop_px), pretrained=False)
    network, card = train_model("mine", Run([sample_of()], recipe, Budget(steps=1)))
    assert (card.recipe, card.steps, card.outline) == (name, 1, recipe.outline)
    assert network.rules.output_stride == card.output_stride
    assert all(each.isfinite().all() for each in network.parameters())


def test_fine_tuning_inherits_what_the_parent_saw_and_leaves_the_parent_alone(sample_of):
    parent = load_model(SHIPPED_MODELS["compact"])
    parent = replace(parent, card=replace(parent.card, image_marks=("00",)))
    before = parent.network.head.weight.clone()
    recipe = replace(fine_tune_recipe(parent.card, 1), crop_px=32, batch_size=2)
    samples = [sample_of(case="new", content_hash="11", truth_version=5)]
    network, card = train_model("mine", Run(samples, recipe, Budget(steps=2), [sample_of(1, case="held")]), parent)
    assert (card.parent, card.image_marks) == ("compact", ("00", image_mark("11")))
    assert card.truth_versions == (5,)
    assert torch.equal(parent.network.head.weight, before)
    assert 0 < (network.head.weight - before).abs().max() < 0.02
    with pytest.raises(InputError, match="another network"):
        train_model("mine", Run(samples, SMALL, Budget(steps=1)), parent)


def stop_half_way(share):
    if share >= 0.5:
        raise Cancelled


def test_a_checkpoint_that_is_slow_to_save_is_saved_less_often(sample_of, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", 1e-12)
    run, shares = Run([sample_of()], SMALL, Budget(steps=4), checkpoint=tmp_path / "checkpoint"), []
    with pytest.raises(Cancelled):
        train_model("mine", run, progress=stop_half_way)
    train_model("mine", run, progress=shares.append)
    assert shares == [0.25, 0.5, 0.75]


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_an_interrupted_run_goes_on_from_its_checkpoint_and_no_other_run_does(
    sample_of, tmp_path, monkeypatch, optimiser
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", float("inf"))
    run = Run([sample_of()], replace(SMALL, optimiser=optimiser), Budget(steps=4), checkpoint=tmp_path / "checkpoint")
    with pytest.raises(Cancelled):
        train_model("mine", run, progress=stop_half_way)
    shares, curves = [], []
    train_model("mine", run, progress=shares.append, on_curve=curves.append)
    assert shares == [0.5, 0.75]
    assert [point.step for point in curves[-1]] == [1, 2, 3, 4]
    train_model("mine", replace(run, budget=Budget(steps=1)), progress=shares.append)
    assert shares[2:] == [0]


@pytest.mark.skipif(best_device().torch_device.type != "cpu", reason="a GPU sums in no fixed order")
def test_the_seed_decides_the_weights(sample_of):
    run = Run([sample_of()], replace(RECIPES["epithnet-16"], crop_px=32), Budget(steps=2))
    first, again, other = (train_model("mine", replace(run, seed=seed))[0].head.weight for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)


def test_a_time_budget_ends_the_run(sample_of):
    assert train_model("mine", Run([sample_of()], SMALL, Budget(seconds=1e-3)))[1].steps == 1


def test_the_papers_recipe_stops_once_its_own_images_stop_improving(sample_of):
    recipe = replace(RECIPES["epithnet-16-paper"], learning_rate=1e-30, patience_epochs=2, grid_px=128)
    curves, run = [], Run([sample_of(seed) for seed in range(2)], recipe, Budget(steps=100))
    assert train_model("mine", run, on_curve=curves.append)[1].steps == 3
    # Those images chose the weights, so they would flatter the curve.
    assert [point.validation_loss for point in curves[-1]] == [None] * 3


@pytest.mark.parametrize("colour_spaces", [("rgb",), ("lab", "rgb")])
def test_a_papers_network_starts_out_seeing_texture_rather_than_overall_brightness(sample_of, colour_spaces):
    recipe = replace(RECIPES["epithnet-mc-paper"], learning_rate=1e-30, batch_size=1, colour_spaces=colour_spaces)
    network, card = train_model("mine", Run([sample_of()], recipe, Budget(steps=1)))
    pixels = network_input(torch.from_numpy(tissue()[0]).permute(2, 0, 1)[None], card)
    for branch in network.branches:
        spread, level = torch.std_mean(branch.convs[0](pixels)[0, :, 2:-2, 2:-2], (1, 2))
        assert level.abs().mean() < spread.mean()


def test_divergence_is_reported_rather_than_saved(sample_of):
    recipe = replace(SMALL, weight_decay=1e30, learning_rate=10)
    with pytest.raises(InputError, match="diverged"):
        train_model("mine", Run([sample_of()], recipe, Budget(steps=5)))


def test_a_widened_epithnet_starts_out_as_the_single_one():
    single = load_model(SHIPPED_MODELS["epithnet-64"])
    pixels = network_input(torch.from_numpy(tissue(96, 160)[0]).permute(2, 0, 1)[None], single.card)
    before, after = (each.network.training_logits(pixels).sigmoid() for each in (single, widened(single)))
    assert before.std() > 0.05 > (before - after).abs().mean()
