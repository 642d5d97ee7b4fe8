import pytest

from epith_core.errors import Cancelled, EpithError, InputError, StorageError
from epith_core.failures import noting_failure


def test_each_failure_names_its_image_once():
    failures = []
    for error in (InputError("a.png is empty."), EpithError("There is not enough memory.")):
        with noting_failure(failures, "a.png"):
            raise error
    assert failures == ["a.png is empty.", "a.png: There is not enough memory."]


@pytest.mark.parametrize("kind", [Cancelled, StorageError])
def test_what_would_stop_every_image_stops_the_batch(kind):
    with pytest.raises(kind), noting_failure([], "a.png"):
        raise kind
