import numpy as np
import pytest

from epith_core.errors import InputError
from epith_core.inference import predict as inference
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, label_areas, label_bits
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.workspace.images.library import describe_image
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.report import metrics_table
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.gestures import Undo
from epith_core.workspace.review.labelling import AcceptKinds, LabelPiece
from epith_core.workspace.review.scene import Scene, Shown
from tests.review.scenes import SURE, UNSURE, boxes, send, showing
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


def current_prediction(workspace, image):
    return find_prediction(workspace, image.id, current_model(workspace).content_hash)


def test_predicted_kinds_become_labels_only_when_taken_and_replace_none(workspace, epith, runs):
    image = add_picture(workspace, mpp=1.0)
    epith("predict")
    scene = Scene.of(
        workspace, Shown(image.id, image.content_hash, "reviewer-a", current_prediction(workspace, image).id)
    )
    assert label_areas(scene.outline()) == {None: SURE.size.area + UNSURE.size.area}
    send(scene, AcceptKinds())
    assert label_areas(scene.outline()) == {Label.SQUAMOUS: SURE.size.area, Label.GLANDULAR: UNSURE.size.area}
    send(scene, Undo(), LabelPiece((240, 70), Label.CIN3), AcceptKinds())
    assert label_areas(scene.outline()) == {Label.SQUAMOUS: SURE.size.area, Label.CIN3: UNSURE.size.area}
    with pytest.raises(Question, match="No prediction"):
        AcceptKinds().patch(showing(scene, prediction_id=None))


def test_the_setting_leaves_glands_out_of_predictions_and_of_their_scores(workspace, epith, runs):
    image = add_picture(workspace, mpp=1.0)
    truth = boxes(SURE) | boxes(UNSURE) * np.uint8(EPITHELIUM | label_bits(Label.AIS))
    describe_image(workspace, image.id, author="reviewer-b", truth=Raster.from_array(truth))
    for only, kept in (("squamous", [SURE]), ("all", [SURE, UNSURE])):
        epith("models", "only", only), epith("predict")
        assert np.array_equal(predicted_mask(workspace, current_prediction(workspace, image)).read(), boxes(*kept))
        (row,) = metrics_table(workspace).itertuples()
        assert (row.dice, row.squamous_only, row.truth_area_px) == (1, only == "squamous", 4800 * len(kept))
    assert len(runs) == 2


def test_a_model_with_one_output_says_so(workspace, epith):
    add_picture(workspace, mpp=1.0)
    epith("models", "only", "squamous"), epith("models", "use", "epithnet-64")
    for command in (["predict"], ["models", "only", "squamous"]):
        with pytest.raises(InputError, match="epithnet-64 cannot tell squamous"):
            epith(*command)
