from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, blank_mask, label_bits
from epith_core.training import regions
from epith_core.training.appearance import vary
from epith_core.training.artefacts import add_artefacts
from epith_core.training.crops import _warp, cut_batch
from epith_core.training.folders import read_folder
from epith_core.training.losses import loss_of, targets_of
from epith_core.training.recipes import LOSSES, RECIPES, Augmentation
from epith_core.training.regions import UNLABELLED, RegionPool, find_places, read_region
from epith_core.training.samples import Sample, set_some_aside, some_of_each_grade
from tests.samples import tissue, write_png

RECIPE = replace(RECIPES["compact"], crop_px=64, training_stride=4, target_window_px=4)


@pytest.fixture
def pool_of():
    with ThreadPoolExecutor(1) as threads:
        yield lambda samples, recipe=RECIPE, most_bytes=regions.POOL_BYTES: RegionPool(
            samples, recipe, np.random.default_rng(0), threads, most_bytes
        )


class Slide:
    """Blank and enormous. It notes what is read."""

    size = Size(80_000, 40_000)

    def __init__(self):
        self.boxes = []

    def read(self, box, downsample=1.0):
        self.boxes.append(box.scaled(downsample))
        return np.full((*box.shape, 3), 200, np.uint8)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@pytest.mark.parametrize("microns_per_pixel", [0.5, 1.3, 4.0])
def test_labels_stay_on_their_pixels_through_every_change_of_shape(sample_of, pool_of, microns_per_pixel):
    blobs = cv2.resize(np.random.default_rng(1).random((9, 12)), (481, 363), interpolation=cv2.INTER_CUBIC) > 0.5
    pixels = np.repeat(np.where(blobs, 0, 255).astype(np.uint8)[..., None], 3, 2)
    recipe = replace(RECIPE, augmentation=Augmentation(360, 10, flips=True, zoom=0.4, stretch=0.2, pasted_share=0.5))
    pool = pool_of([sample_of(pixels=pixels, flags=blobs, microns_per_pixel=microns_per_pixel)], recipe)
    batch = cut_batch(pool.draw(32), recipe, np.random.default_rng(0))
    values, labels = vary(torch.from_numpy(batch.pixels), torch.from_numpy(batch.labels), recipe.augmentation)
    marked = labels == regions.EPITHELIUM
    assert 0.2 < marked.float().mean() < 0.8
    assert ((values[..., 0] < 128) == marked).float().mean() > 0.98


@pytest.mark.parametrize("name", [name for name in RECIPES if name.endswith("-paper")])
def test_the_papers_turned_crops_keep_the_contrast_of_the_finest_detail(sample_of, pool_of, name):
    recipe, random = replace(RECIPES[name], crop_px=32), np.random.default_rng(0)
    grain = random.integers(0, 200, (120, 160, 3), np.uint8)
    pool = pool_of([sample_of(pixels=grain, microns_per_pixel=recipe.microns_per_pixel)], recipe)
    contrasts = cut_batch(pool.draw(64), recipe, random).pixels.std((1, 2, 3)) / grain.std()
    assert contrasts.min() > 0.9


def test_only_the_reviewed_part_of_a_slide_is_read(pool_of):
    slide, mask = Slide(), blank_mask(Slide.size.reduced(4), slide=True)
    reviewed = Box(9000, 5000, 9300, 5200)
    mask.write(reviewed, np.full(reviewed.shape, EPITHELIUM, np.uint8))
    batch = cut_batch(pool_of([Sample(lambda: slide, mask, 4, 0.25)]).draw(8), RECIPE, np.random.default_rng(0))
    assert set(np.unique(batch.labels)) <= {regions.EPITHELIUM, UNLABELLED}
    assert (batch.labels == regions.EPITHELIUM).mean() > 0.5
    assert sum(box.size.area for box in slide.boxes) < Slide.size.area / 100


def test_memory_stays_bounded_while_every_picture_gets_its_turn(sample_of, pool_of):
    samples = [sample_of(pixels=np.full((120, 160, 3), index, np.uint8)) for index in range(30)]
    size = read_region(find_places(samples[0], RECIPE)[0], RECIPE).nbytes
    pool = pool_of(samples, most_bytes=5 * size)
    draws = [{int(region.levels[0][0, 0, 0]) for region in pool.draw(40)} for _ in range(400)]
    assert max(map(len, draws)) == 5
    assert len(set.union(*draws)) == 30


def test_truth_without_a_known_pixel_is_refused(sample_of, pool_of):
    with pytest.raises(InputError, match="nothing to learn from"):
        pool_of([sample_of(flags=np.full((120, 160), IGNORED, np.uint8))])


def test_the_breast_recipe_takes_only_near_white_pixels_from_the_mask(sample_of):
    pixels = np.full((120, 160, 3), 200, np.uint8)
    pixels[:60] = 245
    recipe = RECIPES["breast-unet-paper"]
    sample = sample_of(pixels=pixels, flags=np.ones((120, 160), bool), microns_per_pixel=recipe.microns_per_pixel)
    labels = read_region(find_places(sample, recipe)[0], recipe).labels
    assert (labels[:60] == regions.OTHER).all() and (labels[60:] == regions.EPITHELIUM).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_pulls_known_cells_towards_the_truth_and_leaves_the_rest(loss):
    labels = torch.tensor([regions.OTHER, regions.EPITHELIUM, UNLABELLED]).repeat_interleave(4).expand(1, 12, 12)
    logits = torch.zeros(1, 1, 3, 3, requires_grad=True)
    loss_of(logits, targets_of(labels, 3, RECIPE), loss).backward()
    assert logits.grad.sign()[0, 0].tolist() == [[1, -1, 0]] * 3


@pytest.mark.parametrize("loss", LOSSES)
def test_an_output_that_is_sure_and_wrong_can_still_learn(loss):
    logits = torch.full((1, 1, 1, 1), 30.0, requires_grad=True)
    loss_of(logits, targets_of(torch.full((1, 4, 4), regions.OTHER), 1, RECIPE), loss).backward()
    assert logits.grad.item() > 0.1


def test_the_second_output_learns_only_where_the_kind_is_known(sample_of):
    kinds = [regions.SQUAMOUS, regions.GLANDULAR, regions.EPITHELIUM, regions.OTHER]
    labels, logits = (
        torch.tensor(kinds).repeat_interleave(4).expand(1, 16, 16),
        torch.zeros(1, 2, 4, 4).requires_grad_(),
    )
    loss_of(logits, targets_of(labels, 4, RECIPE), "bce").backward()
    assert logits.grad.sign()[0, :, 0].tolist() == [[-1, -1, -1, 1], [-1, 1, 0, 0]]
    region = read_region(find_places(sample_of(kind="glandular"), RECIPE)[0], RECIPE)
    assert set(np.unique(region.labels)) == {regions.OTHER, regions.GLANDULAR}


@pytest.mark.parametrize(
    ("label", "kind"),
    [(Label.CIN2, regions.SQUAMOUS), (Label.AIS, regions.GLANDULAR), (Label.CARCINOMA, regions.EPITHELIUM)],
)
def test_a_label_in_the_truth_teaches_its_kind(sample_of, label, kind):
    flags = np.full((120, 160), EPITHELIUM, np.uint8)
    flags[:60] |= label_bits(label)
    labels = read_region(find_places(sample_of(flags=flags), RECIPE)[0], RECIPE).labels
    assert (labels[0, 0], labels[-1, 0]) == (kind, regions.EPITHELIUM)


@pytest.mark.parametrize("share", ["marked_share", "other_stain_share", "cleared_share", "crowded_share"])
def test_artefacts_change_the_look_and_at_most_hide_epithelium(share):
    pixels, band = (each[:96, :96] for each in tissue())
    truth, changed = np.where(band, regions.SQUAMOUS, regions.OTHER).astype(np.uint8), 0
    for seed in range(20):
        crop, labels = pixels.copy(), truth.copy()
        add_artefacts(crop, labels, Augmentation(**{share: 1}), np.random.default_rng(seed))
        changed += np.abs(crop - pixels.astype(int)).max() > 20
        assert ((labels == truth) | (band & (labels == UNLABELLED))).all()
    assert changed >= 18


def test_the_papers_target_is_the_share_of_the_whole_patch():
    labels = torch.full((1, 64, 64), regions.OTHER)
    labels[:, :16] = regions.EPITHELIUM
    assert targets_of(labels, 1, RECIPES["epithnet-64-paper"]).share[:, 0].item() == 0.25
    assert targets_of(labels, 1, RECIPES["epithnet-64"]).share[:, 0].item() == 0


def test_some_images_are_set_aside_and_grades_are_capped(sample_of):
    samples = [sample_of(case=f"case-{index % 7}", grade=("CIN1", "CIN2", None)[index % 3]) for index in range(21)]
    kept, aside = set_some_aside(samples, 0.3, seed=0)
    assert len(aside) == 6 and sorted(map(id, kept + aside)) == sorted(map(id, samples))
    assert set_some_aside(samples[:1], 0.3, seed=0)[1] == []
    assert len(some_of_each_grade(samples, 2, seed=0)) == 2 + 2 + 7


def test_a_folder_gives_its_masks_scales_and_cases(tmp_path):
    pixels, band = tissue()
    for part, content in (("images", pixels), ("masks", band), ("ignore", ~band)):
        write_png(tmp_path / part / "a.png", content)
    (tmp_path / "index.csv").write_text("image,case,microns_per_pixel\na.png,07,0.5\n")
    sample = read_folder(tmp_path)["a.png"]
    assert (sample.case, sample.microns_per_pixel) == ("07", 0.5)
    assert np.array_equal(sample.mask.read(), np.where(band, EPITHELIUM, IGNORED))
    write_png(tmp_path / "images" / "b.png", pixels)
    with pytest.raises(InputError, match=r"b\.png has no mask"):
        read_folder(tmp_path)


def test_a_crop_shows_a_picture_mirrored_beyond_any_edge():
    random, crop = np.random.default_rng(0), np.empty((48, 48, 3), np.uint8)
    for _ in range(200):
        source = tissue(160, 120)[0][: random.integers(1, 120), : random.integers(1, 160)]
        matrix = np.c_[random.normal(0, 1.5, (2, 2)), random.uniform(-60, 200, 2)]
        _warp(source, matrix, crop, cv2.INTER_LINEAR)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        assert cv2.absdiff(crop, cv2.warpAffine(source, matrix, (48, 48), None, flags, cv2.BORDER_REFLECT)).max() <= 8
