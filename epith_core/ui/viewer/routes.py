"""What the viewer asks of the server: tiles, the draft's state, and that gestures be applied."""

from dataclasses import replace
from typing import Any, TypeVar

import cv2
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from epith_core.errors import InputError, MissingError
from epith_core.geometry import Box, Size
from epith_core.ui.context import request_reviewer, workspace
from epith_core.ui.viewer.assets import serve_file
from epith_core.ui.viewer.overlays import (
    COARSEST_LEVEL,
    FINEST_LEVEL,
    LAYERS,
    TILE_SIDE,
    Overlay,
    Window,
    prediction_layer,
)
from epith_core.workspace import jobs
from epith_core.workspace.images.library import get_image
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.gestures import AnyGesture, perform
from epith_core.workspace.review.scene import Scene, Shown

MAX_BODY_BYTES = 2_000_000
JPEG_QUALITY = 90
UNCACHED = {"Cache-Control": "no-store"}

Message = TypeVar("Message")


def decode(text: str | bytes, kind: type[Message] | Any) -> Message:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"The viewer sent something that Epith cannot use: {error}.") from error


async def read_message(request: Request, kind: type[Message] | Any) -> Message:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise InputError("This stroke is too long. Draw it in parts.")
    return decode(bytes(body), kind)


def scene_of(request: Request) -> Scene:
    """From the `shown` parameter, which the viewer adds to its requests."""
    shown: Shown = decode(request.query_params.get("shown", ""), Shown)
    return Scene.of(workspace(), replace(shown, reviewer=request_reviewer(request, shown.reviewer)))


def window_of(request: Request, scene: Scene) -> Window:
    """From the path's `{tile}`."""
    level, box = _tile(request, scene.image.mask_size, range(FINEST_LEVEL, COARSEST_LEVEL + 1))
    return Window.on(scene, level, box, filled="filled" in request.query_params)


def overlay_response(overlay: Overlay | None) -> Response:
    if overlay is None or not overlay.values.any():
        return Response(status_code=204, headers=UNCACHED)
    return Response(overlay.png(), media_type="image/png", headers=UNCACHED)


def draft_response(scene: Scene, state: DraftState, before: str | None = None, **more: object) -> Response:
    """`before` is the revision that `state.changed` counts from. Without it, the viewer redraws everything."""
    changed = state.changed and state.changed.scaled(scene.image.mask_downsample)
    content = {"revision": state.revision, "canUndo": state.can_undo, "canRedo": state.can_redo}
    return JSONResponse(content | {"before": before, "changed": changed, **more}, headers=UNCACHED)


def _tile(request: Request, size: Size, levels: range) -> tuple[int, Box]:
    address: tuple[int, int, int] = decode(f"[{request.path_params['tile']}]", tuple[int, int, int])
    level, column, row = address
    if level in levels:
        tile = Box(column, row, column + 1, row + 1)
        box = Box(*(edge * TILE_SIDE for edge in tile)).intersect(size.reduced(2.0**level).box)
        if not box.is_empty:
            return level, box
    raise MissingError("There is no such tile.")


def _image_tile(request: Request) -> Response:
    image = get_image(workspace(), request.path_params["image_id"])
    level, box = _tile(request, image.size, range(max(image.size).bit_length() + 1))
    pixels = cv2.cvtColor(open_source(workspace(), image).read(box, 2**level), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def _layer_tile(request: Request) -> Response:
    if (layer := LAYERS.get(request.path_params["layer"])) is None:
        raise MissingError("There is no such layer.")
    scene = scene_of(request)
    response = overlay_response(layer(scene, window_of(request, scene)))
    if layer is prediction_layer:  # Its address holds all that decides it.
        response.headers["Cache-Control"] = "private, max-age=600"
    return response


def _draft(request: Request) -> Response:
    scene = scene_of(request)
    return draft_response(scene, scene.desk.state())


async def _gesture(request: Request) -> Response:
    gesture: AnyGesture = await read_message(request, AnyGesture)

    def apply() -> Response:
        scene = scene_of(request)
        before, state = perform(scene, gesture)
        return draft_response(scene, state, before)

    return await run_in_threadpool(apply)


def _prediction_progress(request: Request) -> Response:
    # The job first: if it ends between the two looks, its prediction is still seen.
    job = jobs.get_job(workspace(), min(request.path_params["job_id"], 2**31 - 1))
    prediction = find_prediction(workspace(), scene_of(request).image.id, current_model(workspace()).content_hash)
    content = {"predictionId": prediction and prediction.id, "active": job.state in jobs.ACTIVE, "share": job.progress}
    return JSONResponse(content, headers=UNCACHED)


ROUTES: list[BaseRoute] = [
    Route("/viewer/{version}/{name}", serve_file),
    Route("/images/{image_id:int}/tiles/{tile}.jpg", _image_tile),
    Route("/layers/{layer}/{tile}.png", _layer_tile),
    Route("/draft", _draft),
    Route("/gestures", _gesture, methods=["POST"]),
    Route("/predicting/{job_id:int}", _prediction_progress),
]
