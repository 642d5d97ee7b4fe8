import numpy as np
import pytest

from epith_core.errors import InputError
from epith_core.inference import predict as inference
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, label_areas, label_bits
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings
from epith_core.workspace.images.library import describe_image
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.report import metrics_table
from epith_core.workspace.review.gestures import Accept
from epith_core.workspace.review.scene import Scene, Shown
from tests.review.scenes import SURE, UNSURE, boxes, send
from tests.samples import add_picture


@pytest.fixture
def runs(monkeypatch):
    """The network's outputs are chosen here: a squamous object and a glandular one."""
    runs = []

    def predict(*_):
        maps = (ProbabilityMap(Raster.from_array(boxes(*each) * np.uint8(250)), 1) for each in ([SURE, UNSURE], [SURE]))
        runs.append(inference.Prediction(next(maps), "CPU", next(maps)))
        return runs[-1]

    monkeypatch.setattr(inference, "predict", predict)
    return runs


def test_the_setting_leaves_glands_out_of_predictions_and_of_their_scores(workspace, epith, runs):
    image = add_picture(workspace, mpp=1.0)
    epith("models", "use", "accurate"), epith("predict")

    def prediction():
        return find_prediction(workspace, image.id, current_model(workspace).content_hash)

    both = {Label.SQUAMOUS: SURE.size.area, Label.GLANDULAR: UNSURE.size.area}
    assert label_areas(predicted_mask(workspace, prediction(), OutlineSettings(0.3))) == both
    scene = Scene.of(workspace, Shown(image.id, image.content_hash, "reviewer-a", prediction().id))
    send(scene, Accept((240, 70)))
    assert label_areas(scene.desk.working_mask()) == {Label.GLANDULAR: UNSURE.size.area}

    truth = boxes(SURE) | boxes(UNSURE) * np.uint8(EPITHELIUM | label_bits(Label.AIS))
    describe_image(workspace, image.id, author="reviewer-b", truth=Raster.from_array(truth))
    for only, kinds in (("squamous", [Label.SQUAMOUS]), ("all", list(both))):
        epith("models", "only", only), epith("predict")
        assert list(label_areas(predicted_mask(workspace, prediction()))) == kinds
        (row,) = metrics_table(workspace).itertuples()
        assert (row.dice, row.squamous_only, row.truth_area_px) == (1, only == "squamous", 4800 * len(kinds))
    assert len(runs) == 2


def test_a_model_with_one_output_says_so(workspace, epith):
    add_picture(workspace, mpp=1.0)
    epith("models", "use", "accurate"), epith("models", "only", "squamous"), epith("models", "use", "epithnet-64")
    for command in (["predict"], ["models", "only", "squamous"]):
        with pytest.raises(InputError, match="epithnet-64 cannot tell squamous"):
            epith(*command)
