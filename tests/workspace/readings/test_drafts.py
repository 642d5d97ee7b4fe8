from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from epith_core.errors import ConflictError, InputError
from epith_core.geometry import Box
from epith_core.masks.mask import EPITHELIUM, IGNORED, operation
from epith_core.masks.raster import Raster
from epith_core.store.images import ImageStatus
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image, list_images
from epith_core.workspace.readings import drafts
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.truth import BLANK, Origin, truth_mask, version_mask, versions
from tests.samples import add_picture, patch_of

PAINT, ERASE, IGNORE = operation(set_=EPITHELIUM), operation(clear=EPITHELIUM), operation(set_=IGNORED)
MODEL = Origin("prediction", "abc", "a-model")
ids = map(str, count())


@pytest.fixture
def desk(workspace):
    return Desk(workspace, add_picture(workspace, width=700, height=600).id, "reviewer-a")


def paint(desk, box, value=PAINT):
    size = get_image(desk.workspace, desk.image_id).mask_size
    return desk.apply("brush", patch_of(size, box, np.ones(box.shape, bool), value))


boxes = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height),
    *(st.integers(0, 699), st.integers(0, 599), st.integers(1, 400), st.integers(1, 400)),
)
actions = st.one_of(st.tuples(boxes, st.sampled_from([PAINT, ERASE, IGNORE])), st.sampled_from(["undo", "redo"]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(actions, min_size=4, max_size=14))
def test_any_series_of_edits_and_undos_matches_a_plain_array(desk, series):
    desk = Desk(desk.workspace, desk.image_id, f"reviewer-{next(ids)}")
    states, position = [np.zeros((600, 700), np.uint8)], 0
    for action in series:
        if action in ("undo", "redo"):
            state = getattr(desk, action)()
            position = int(np.clip(position + (1 if action == "redo" else -1), 0, len(states) - 1))
        else:
            box, value = action
            state = paint(desk, box, value)
            after = states[position].copy()
            part = after[box.top : box.bottom, box.left : box.right]
            part[:] = {PAINT: part | 1, ERASE: part & 2, IGNORE: part | 2}[value]
            if not np.array_equal(after, states[position]):
                states, position = [*states[: position + 1], after], position + 1
        assert np.array_equal(desk.working_mask().read(), states[position])
        assert (state.can_undo, state.can_redo) == (position > 0, position < len(states) - 1)


def test_a_draft_and_its_history_outlive_the_process(desk):
    paint(desk, Box(500, 500, 520, 520))
    paint(desk, Box(0, 0, 10, 10))
    reopened = Desk(Workspace.open(desk.workspace.home), desk.image_id, desk.reviewer)
    reopened.undo()
    assert reopened.working_mask().read().sum() == 400
    assert list_images(reopened.workspace)[0].status == ImageStatus.DRAFT


def test_a_version_records_what_it_began_as_and_how_much_changed(desk):
    predicted = np.zeros((600, 700), bool)
    predicted[100:200, 100:600] = True
    paint(desk, Box(0, 0, 30, 30))
    desk.start_from(Raster.from_array(predicted), MODEL)
    paint(desk, Box(500, 100, 600, 110), ERASE)
    paint(desk, Box(0, 0, 5, 5), IGNORE)
    version = desk.approve()
    assert (version.number, version.author, Origin.of(version)) == (1, "reviewer-a", MODEL)
    assert (version.changed_pixels, version.epithelium_pixels, version.known_pixels) == (1025, 49_000, 420_000 - 25)

    paint(desk, Box(0, 300, 10, 310))
    second = desk.approve()
    assert (second.number, Origin.of(second), second.changed_pixels) == (2, MODEL, 100)


def test_undoing_a_start_takes_back_its_origin(desk):
    paint(desk, Box(0, 0, 30, 30))
    assert desk.start_from(None, MODEL).origin == MODEL
    assert desk.undo().origin == BLANK
    assert desk.redo().origin == MODEL


def test_an_empty_truth_can_be_approved_but_not_by_accident(desk):
    with pytest.raises(InputError, match="nothing to approve"):
        desk.approve()
    desk.start_from(None, BLANK)
    assert desk.approve().epithelium_pixels == 0
    assert desk.approve().number == 1


def test_an_approval_can_be_taken_back_with_its_undo_history_until_too_many_follow(desk, monkeypatch):
    paint(desk, Box(0, 0, 10, 10))
    first = desk.approve()
    paint(desk, Box(20, 0, 30, 10))
    paint(desk, Box(40, 0, 50, 10))
    second = desk.approve()
    assert paint(desk, Box(0, 0, 5, 5)).changed is None
    assert not Desk(desk.workspace, desk.image_id, "reviewer-b").other_drafts()
    with pytest.raises(ConflictError, match="approved again"):
        desk.withdraw(first.id)
    desk.withdraw(second.id)
    assert get_image(desk.workspace, desk.image_id).truth_version_id == first.id
    assert [version.withdrawn for version in versions(desk.workspace, desk.image_id)] == [True, False]
    assert list_images(desk.workspace)[0].status == ImageStatus.DRAFT
    desk.undo()
    third = desk.approve()
    assert (third.number, third.epithelium_pixels, third.changed_pixels) == (3, 200, 100)

    monkeypatch.setattr(drafts, "KEPT_APPROVALS", 1)
    later = Desk(desk.workspace, add_picture(desk.workspace, seed=1).id, desk.reviewer)
    paint(later, Box(0, 0, 10, 10))
    later.approve()
    with pytest.raises(ConflictError, match="too many others"):
        desk.withdraw(third.id)
    assert version_mask(desk.workspace, third.id).read().sum() == 200


def test_edits_inside_one_write_are_stored_together_or_not_at_all(desk):
    with pytest.raises(InputError), desk.workspace.database.write():
        paint(desk, Box(0, 0, 10, 10))
        assert desk.approve().epithelium_pixels == desk.working_mask().read().sum() == 100
        raise InputError("A later step fails.")
    assert desk.state().origin is None
    assert not versions(desk.workspace, desk.image_id)


def test_approving_over_someone_elses_newer_version_asks_first(desk):
    other = Desk(desk.workspace, desk.image_id, "reviewer-b")
    paint(desk, Box(0, 0, 10, 10))
    paint(other, Box(20, 20, 40, 40))
    theirs = other.approve()
    with pytest.raises(ConflictError, match="reviewer-b approved version 1"):
        desk.approve()
    assert desk.approve(despite_version_id=theirs.id).epithelium_pixels == 100
    assert version_mask(desk.workspace, theirs.id).read().sum() == 400
    assert other.working_mask().read().sum() == 100


def test_restoring_a_version_is_an_undoable_edit(desk):
    paint(desk, Box(0, 0, 10, 10))
    first = desk.approve()
    paint(desk, Box(600, 550, 700, 600), IGNORE)
    desk.approve()
    desk.restore(first.id)
    assert desk.working_mask().read().sum() == 100
    desk.undo()
    assert desk.working_mask().read().sum() == 100 + 2 * 5000
    assert [version.number for version in versions(desk.workspace, desk.image_id)] == [2, 1]


def test_importing_a_mask_again_does_not_bury_later_corrections(workspace):
    desk = Desk(workspace, add_picture(workspace, with_truth=True).id, "reviewer-a")
    paint(desk, Box(0, 0, 10, 10))
    desk.approve()
    image = add_picture(workspace, with_truth=True)
    assert truth_mask(workspace, image).read()[:10, :10].all()


def test_strokes_from_many_connections_on_one_chunk_all_arrive(desk):
    desks = [Desk(Workspace.open(desk.workspace.home), desk.image_id, desk.reviewer) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: paint(desks[n % 3], Box(n, 0, n + 1, 1)), range(30)))
    assert desk.working_mask().read().sum() == 30
