"""The viewer's scripts and styles. Their address changes with them, so a browser may keep them."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from epith_core.errors import MissingError

STATIC = Path(__file__).parent / "static"
OPENSEADRAGON = Path(__file__).parents[1] / "vendor" / "openseadragon.min.js"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


@cache
def files_version() -> str:
    return hashlib.sha256(b"".join(_files().values())).hexdigest()[:12]


async def serve_file(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _files():
        raise MissingError("There is no such file.")
    kept = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(_files()[name], media_type=MEDIA_TYPES[Path(name).suffix], headers=kept)


@cache
def _files() -> dict[str, bytes]:
    paths = [*sorted(STATIC.iterdir()), OPENSEADRAGON]
    files = {path.name: path for path in paths if path.suffix in MEDIA_TYPES} | _canvas_files()
    return {name: path.read_bytes() for name, path in files.items()}


def _canvas_files() -> dict[str, Path]:
    """The component of streamlit-drawable-canvas, which the viewer mounts itself."""
    package = find_spec("streamlit_drawable_canvas")
    assert package and package.origin
    built = Path(package.origin).parent / "frontend" / "build"
    return {f"drawable-canvas{suffix}": next(built.glob(f"index-*{suffix}")) for suffix in MEDIA_TYPES}
