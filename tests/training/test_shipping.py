"""What the shipped weights are made from."""

import csv
from fnmatch import filter as matching

import numpy as np

from epith_core.masks.mask import is_epithelium, is_known
from epith_core.networks.model_file import load_model, model_of
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.folders import read_folder
from epith_core.training.public_data import MODEL_LABELS, VALIDATION_CASES, split_for_validation, weighted
from epith_core.training.teacher import Teaching


def test_every_model_label_names_pictures_of_a_training_set(data):
    for row in csv.DictReader(MODEL_LABELS.read_text("utf-8").splitlines()):
        folder = data / row["set"] / ("" if row["set"] == "unlabelled" else "train") / "images"
        assert matching([path.name for path in folder.iterdir()], row["images"]), row
        assert row["epithelium"] in ("squamous", "glandular", "none")


def test_a_validation_case_is_held_out_of_every_set(sample_of):
    pair = [sample_of(case=VALIDATION_CASES[0]), sample_of(case="other")]
    learned, held_out = split_for_validation(weighted("squamous", pair, 1) + weighted("unlabelled", pair, 1))
    assert [each.case for each in learned] == ["squamous/other", "unlabelled/other"]
    assert len(held_out) == 2


def test_what_teacher_and_student_dispute_is_unknown(data):
    sample = read_folder(data / "squamous" / "train")["keloid-scar_x5960_y1050.jpg"]
    student = load_model(SHIPPED_MODELS[DEFAULT_MODEL])
    agreed = Teaching([sample]).labelled_by(student, student)[0].mask.read()
    assert is_known(agreed).all() and is_epithelium(agreed).mean() > 0.05
    student.network.head.bias.fill_(-50)
    disputed = Teaching([sample]).labelled_by(model_of(student.network, student.card), student)[0].mask.read()
    assert np.array_equal(~is_known(disputed), is_epithelium(agreed))
    assert not is_epithelium(disputed).any()
