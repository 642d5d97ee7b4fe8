import pytest
from sqlalchemy import select

from epith_core.errors import Cancelled
from epith_core.masks.raster import Raster
from epith_core.store.tables import LoggedScore, StoredPrediction
from epith_core.workspace.images.library import add_image, delete_image, examine
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import lacking_prediction, predict_images
from tests.samples import tissue, write_png


@pytest.fixture
def images(workspace, tmp_path):
    """Small enough to be stored in one group."""
    added = []
    for seed in range(4):
        pixels, band = tissue(64 + seed, 48, seed)
        candidate = examine(workspace, write_png(tmp_path / f"{seed}.png", pixels), estimate=False)
        added.append(add_image(workspace, candidate, author="a", batch="", truth=Raster.from_array(band)))
    return added


def scored_pixels(workspace):
    pixels = LoggedScore.tp + LoggedScore.fp + LoggedScore.fn + LoggedScore.tn
    with workspace.database.read() as session:
        return dict(session.execute(select(StoredPrediction.image_id, pixels).join(LoggedScore)).all())


def test_cancelling_keeps_what_was_outlined_so_far_with_its_scores(workspace, images):
    def cancel_at_the_third(_share, name):
        if name == "2.png":
            raise Cancelled

    with pytest.raises(Cancelled):
        predict_images(workspace, current_model(workspace), images, cancel_at_the_third)
    assert [image.name for image in lacking_prediction(workspace, current_model(workspace))] == ["2.png", "3.png"]
    assert scored_pixels(workspace) == {image.id: image.size.area for image in images[:2]}


def test_an_image_that_is_deleted_before_its_outline_is_stored_does_not_stop_the_rest(workspace, images):
    left = list(images)

    def delete_the_first(_share, name):
        if name == "2.png" and len(left) == 4:
            delete_image(workspace, left.pop(0).id)

    assert predict_images(workspace, current_model(workspace), images, delete_the_first) == []
    assert scored_pixels(workspace) == {image.id: image.size.area for image in images[1:]}
