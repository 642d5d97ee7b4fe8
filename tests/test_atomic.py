import pytest

from epith_core.atomic import replacing
from epith_core.errors import Cancelled, StorageError


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    target = tmp_path / "new folder" / "a.csv"
    with replacing(target) as partial:
        partial.write_text("first")
    with pytest.raises(Cancelled), replacing(target) as partial:
        partial.write_text("sec")
        raise Cancelled
    assert [(file.name, file.read_text()) for file in target.parent.iterdir()] == [("a.csv", "first")]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with replacing(tmp_path / "a") as first, replacing(tmp_path / "a") as second:
        first.write_text("ends last")
        second.write_text("ends first")
    assert (tmp_path / "a").read_text() == "ends last"


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(StorageError, match="taken could not be written"), replacing(tmp_path / "taken") as partial:
        partial.touch()
    assert [file.name for file in tmp_path.iterdir()] == ["taken"]
