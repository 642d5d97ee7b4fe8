"""The images that this process keeps open between requests."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from sqlalchemy import select

from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace

if TYPE_CHECKING:
    from epith_core.images.source import ImageSource

# Other caches hold sources too, so one can outlive its place in `shared_source`.
_open: WeakKeyDictionary[ImageSource, tuple[Path, int]] = WeakKeyDictionary()


@lru_cache(maxsize=4)
def shared_source(home: Path, image_id: int, _stamp: int, path: Path, name: str, scene: int | None) -> ImageSource:
    """The stamp changes when a damaged file is replaced."""
    from epith_core.images.reader import open_image

    source = open_image(path, name, scene)
    _open[source] = home, image_id
    return source


def close_deleted(workspace: Workspace) -> None:
    """Close the files of deleted images. Windows cannot remove an open file, and other systems keep its content."""
    sources = [source for reference in _open.keyrefs() if (source := reference()) is not None]
    ids = {source: place[1] for source in sources if (place := _open.get(source)) and place[0] == workspace.home}
    if not ids:
        return
    with workspace.database.read() as session:
        remaining = set(session.scalars(select(Image.id).where(Image.id.in_(ids.values()))))
    for source, image_id in ids.items():
        if image_id not in remaining:
            _open.pop(source, None)
            shared_source.cache_clear()
            source.close()
