"""The tiles of the image and of the layers over it, and a figure of them all."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
from starlette.requests import Request
from starlette.responses import Response

from epith_core.errors import MissingError
from epith_core.geometry import Box, Size
from epith_core.ui.context import whole_workspace, workspace
from epith_core.ui.viewer.figure import View, figure_png
from epith_core.ui.viewer.messages import UNCACHED, decode, vouched_for
from epith_core.ui.viewer.overlays import LAYERS, LEVELS, TILE_SIDE, Overlay, Window
from epith_core.ui.viewer.readings import readings_layer
from epith_core.ui.viewer.teaching import taught_layer
from epith_core.workspace.images.library import get_image
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.review.scene import Scene, Shown

JPEG_QUALITY = 90


def image_tile(request: Request) -> Response:
    seen = workspace()
    image = get_image(seen, request.path_params["image_id"])
    level, box = _tile(request, image.size, range(max(image.size).bit_length() + 1))
    pixels = cv2.cvtColor(open_source(seen, image).read(box, 2**level), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def layer_tile(request: Request) -> Response:
    name, scene = request.path_params["layer"], _scene(request)
    overlay = _layer(
        name, scene, Window.on(scene, *_tile(request, scene.image.mask_size, LEVELS)), request.query_params
    )
    # The address of a prediction's tile holds all that decides it.
    headers = {"Cache-Control": "private, max-age=600"} if name == "prediction" else UNCACHED
    if overlay is None or not overlay.values.any():
        return Response(status_code=204, headers=headers)
    return Response(overlay.png(), media_type="image/png", headers=headers)


def figure(request: Request) -> Response:
    """`layers` holds, by name and from the bottom up, what each layer's tiles are asked for with."""
    scene, asked = _scene(request), request.query_params
    layers: dict[str, dict[str, str]] = decode(asked.get("layers", "{}"), dict[str, dict[str, str]])
    png = figure_png(
        scene,
        decode(asked.get("view", ""), View),
        lambda window: (_layer(name, scene, window, options) for name, options in layers.items()),
    )
    return Response(png, media_type="image/png", headers=UNCACHED)


def _scene(request: Request) -> Scene:
    return Scene.of(whole_workspace(), vouched_for(request, decode(request.query_params.get("shown", ""), Shown)))


def _layer(name: str, scene: Scene, window: Window, asked: Mapping[str, str]) -> Overlay | None:
    window = replace(window, filled="filled" in asked)
    if name == "taught":
        return taught_layer(scene, window, near_only="near" in asked, carry="carry" in asked)
    if name == "readings":
        return readings_layer(scene, window, decode(asked.get("versions", ""), list[int]))
    if name not in LAYERS:
        raise MissingError("There is no such layer.")
    return LAYERS[name](scene, window)


def _tile(request: Request, size: Size, levels: range) -> tuple[int, Box]:
    address: tuple[int, int, int] = decode(f"[{request.path_params['tile']}]", tuple[int, int, int])
    level, column, row = address
    if level in levels:
        tile = Box(column, row, column + 1, row + 1)
        box = Box(*(edge * TILE_SIDE for edge in tile)).intersect(size.reduced(2.0**level).box)
        if not box.is_empty:
            return level, box
    raise MissingError("There is no such tile.")
