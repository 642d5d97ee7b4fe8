"""Three readers' files come in, are compared, are settled, and go out again."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image as Picture
from sklearn.metrics import cohen_kappa_score

from epith_core.errors import ConflictError, InputError
from epith_core.grading.grades import Grade
from epith_core.workspace.agreement.comparison import Comparison
from epith_core.workspace.agreement.disputes import Acceptance, close_accords, queue_acceptance, ranked_images
from epith_core.workspace.agreement.figures import Figures
from epith_core.workspace.images.library import list_images
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.readings.grade_log import save_grade
from epith_core.workspace.readings.study import Study, readings_of, save_study, seen_by
from epith_core.workspace.readings.truth import versions
from epith_core.workspace.review.approving import Approve
from tests.review.scenes import predicted_scene, send
from tests.samples import add_picture

GRADES = {
    "A": ["Normal", "CIN1", "CIN2", "CIN3", "HSIL", "Ungradable"],
    "B": ["Normal", "CIN1", "CIN3", "CIN3", "CIN2", "CIN1"],
    "C": ["Normal", "CIN1", "CIN2", "Normal", "CIN3", ""],
}
WIDTHS = {"A": [100, 100, 100, 100, 100, 0], "B": [98, 96, 50, 100, 80, 0], "C": [100, 90, 100, 100, 100, 0]}


def stripe(width):
    return np.broadcast_to(np.arange(320) < width, (240, 320))


@pytest.fixture
def images(workspace, epith, tmp_path):
    added = [add_picture(workspace, f"{n}.png", seed=n, mpp=1.0, case=f"P{n // 2}") for n in range(6)]
    for reader in GRADES:
        (folder := tmp_path / reader / "ignore").mkdir(parents=True)
        for n, width in enumerate(WIDTHS[reader]):
            Picture.fromarray(stripe(width)).save(folder.parent / f"{n}_mask.png")
        if reader == "B":
            Picture.fromarray(stripe(100) & ~stripe(90)).save(folder / "4_mask.png")
        rows = {"image": [image.name for image in added], "grade": GRADES[reader], "Comment": f"={reader} says"}
        pd.DataFrame(rows).to_csv(folder.parent / "sheet.csv", index=False)
        epith("import", folder.parent, "--reader", reader)
    return added


def test_the_csv_gives_each_pairs_figures_and_the_images_behind_them(images, workspace, epith, tmp_path):
    for image in images[:3]:
        scene = predicted_scene(workspace, image, "D")
    save_study(workspace, Study(True, ("lead",)))
    send(type(scene).of(workspace, scene.shown), Approve())
    epith("export", "agreement", tmp_path / "agreement.csv")
    table = pd.read_csv(tmp_path / "agreement.csv", index_col=["reader_a", "reader_b"]).sort_index()
    row = table.loc["A", "B"]
    dice = [2 * b / (a + b) for a, b in [(100, 98), (100, 96), (100, 50), (100, 100), (90, 80)]]
    assert (row.images, row.dice_images, row.kappa_images, row.tier_kappa_images, row.blind_images) == (6, 5, 4, 5, 0)
    assert row.dice == pytest.approx(np.mean(dice))
    assert row.dice_low < row.dice < row.dice_high
    assert row.kappa == pytest.approx(cohen_kappa_score([0, 1, 2, 3], [0, 1, 3, 3]))
    assert row.weighted_kappa == pytest.approx(cohen_kappa_score([0, 1, 2, 3], [0, 1, 3, 3], weights="quadratic"))
    assert (row.tier_kappa, row.fleiss_readers, row.fleiss_kappa_images) == (1, "A; B; C", 4)
    assert row.fleiss_kappa == pytest.approx((2 / 3 - 38 / 144) / (1 - 38 / 144))

    with_model = 2 * 60 * 60 / (100 * 240 + 2 * 80 * 60)
    assert table.loc["A", "Model compact"][["images", "dice"]].tolist() == pytest.approx([3, with_model])
    flattered = table.loc["D", "Model compact"]
    assert (flattered.dice_images, flattered.flattered_dice) == (0, 1)
    assert Figures.of(Comparison.of(workspace)).model.difference.images == 2
    with pytest.raises(InputError, match="Only a lead"):
        Comparison.of(seen_by(workspace, "A"))


def test_close_readings_are_accepted_in_one_step_unless_one_has_changed_since(images, workspace):
    comparison = Comparison.of(workspace)
    ranked = ranked_images(comparison)
    assert ranked.name.tolist() == ["3.png", "2.png", "4.png", "5.png", "1.png", "0.png"]
    assert [accord.image_id for accord in close_accords(comparison, ranked, 0.97, 3)] == [images[0].id]
    queue_acceptance(workspace, Acceptance("lead", tuple(close_accords(comparison, ranked, 0.9, 3))), "Accepting")
    save_grade(readings_of(workspace, "C"), images[0].id, Grade.CIN3, "C")
    assert run_next(workspace, "files")
    settled = [(each.image.name, each.image.grade) for each in list_images(workspace) if each.status == "approved"]
    assert settled == [("1.png", "CIN1")]
    consensus = versions(workspace, images[1].id)[0]
    assert (consensus.epithelium_pixels, consensus.sources["started_from"]) == (96 * 240, "the majority")


def test_a_readers_export_gives_her_readings_back_and_her_import_touches_nobody_elses(
    images, workspace, epith, tmp_path
):
    def work_of(reader):
        return [
            (image.grade, image.note, [each.known_pixels for each in versions(seen, image.id)], image.own_columns)
            for seen in [readings_of(workspace, reader)]
            for image in (each.image for each in list_images(seen))
        ]

    before = work_of("A")
    epith("export", "masks", tmp_path / "out", "--reader", "b")
    assert np.array_equal(np.asarray(Picture.open(tmp_path / "out" / "2_mask.png")) > 0, stripe(50))
    epith("import", tmp_path / "out", "--reader", "D")
    assert work_of("D") == work_of("B")
    assert work_of("D")[4] == ("CIN2", "=B says", [310 * 240], None)
    assert "its grade is CIN2" in epith("import", tmp_path / "out", "--reader", "A", status=1)
    assert work_of("A") == before
    for whose in (["--reader", "A"], []):
        with pytest.raises(ConflictError, match="already holds the readings of B"):
            epith("export", "masks", tmp_path / "out", *whose)
    assert "These have: A, B, C, D" in epith("export", "masks", tmp_path / "none", "--reader", "E", status=2)
