import pandas as pd
import pytest
from scipy import stats

from epith_core.workspace.metrics.paired import Pairing
from epith_core.workspace.report import INDEPENDENT, TRAINED_ON


def test_models_are_compared_on_shared_images_by_case_and_flattered_ones_apart():
    rows = [("old", image, dice) for image, dice in enumerate([0.5, 0.6, 0.5, 0.4, 0.5, 0.99, 0.99, 0.99])]
    rows += [("new", image, dice) for image, dice in enumerate([0.6, 0.9, 0.6, 0.7, 1.0])]
    scored = pd.DataFrame(rows, columns=["model", "image_id", "dice"])
    scored = scored.assign(
        evidence=INDEPENDENT, working_microns_per_pixel=1, case=scored.image_id.map({0: "P", 1: "P"})
    )
    scored.loc[(scored.model == "new") & (scored.image_id == 4), "evidence"] = TRAINED_ON
    pairing = Pairing.of(scored, "new", "old", "dice")
    assert pairing.unshared == [5, 6, 7]
    assert pairing.second.evidence.tolist() == [INDEPENDENT] * 4 + [TRAINED_ON]
    independent, trained = pairing.differences("dice").values()
    assert (independent.mean, independent.cases, independent.images) == (pytest.approx(0.2), 3, 4)
    assert independent.interval == pytest.approx(stats.ttest_1samp([0.2, 0.1, 0.3], 0).confidence_interval())
    assert (trained.mean, trained.interval) == (0.5, None)
