"""The Teach tool's routes. Only a preview, or accepting one, loads torch."""

from typing import Any

import numpy as np
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from epith_core.masks.mask import EPITHELIUM
from epith_core.ui.viewer.overlays import CLEAR, Overlay, inner
from epith_core.ui.viewer.routes import UNCACHED, draft_response, overlay_response, read_message, scene_of, window_of
from epith_core.workspace import jobs
from epith_core.workspace.review.gestures import GestureId, Path, Radius
from epith_core.workspace.review.scene import Scene
from epith_core.workspace.teaching.strokes import Stroke, Strokes

ADDED, REMOVED, OUTLINE = (0, 220, 130, 120), (255, 90, 0, 120), (255, 240, 0, 255)
GREEN_STROKE, RED_STROKE = (0, 140, 40, 235), (210, 0, 0, 235)
PALETTE = np.array([CLEAR, ADDED, REMOVED, OUTLINE, GREEN_STROKE, RED_STROKE], np.uint8)


class _Gesture(Struct, tag_field="tool", frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: GestureId


class _Teach(_Gesture, tag="teach", frozen=True):
    points: Path
    radius: Radius
    erase: bool = False


class _TakeBack(_Gesture, tag="take-back", frozen=True):
    every: bool = False


class _Accept(_Gesture, tag="accept", frozen=True):
    near: bool = False
    carry: bool = False


def _state(scene: Scene) -> dict[str, Any]:
    strokes = Strokes.of(scene)
    job = strokes.job()  # First: a job that ends between the looks has already marked its strokes.
    return {
        "strokes": strokes.pending(),
        "canCarry": bool(strokes.of_batch()),
        "job": job and {"active": job.state in jobs.ACTIVE, "share": job.progress, "message": job.message},
    }


def _answer(scene: Scene, gesture: _Teach | _TakeBack | _Accept) -> Response:
    draft = before = scene.desk.state()
    match gesture:
        case _Teach():
            Strokes.of(scene).add(gesture.id, Stroke(tuple(gesture.points), gesture.radius, not gesture.erase))
        case _TakeBack():
            Strokes.of(scene).take_back(gesture.id, every=gesture.every)
        case _Accept():
            from epith_core.workspace.teaching.lesson_preview import Teaching, accept

            draft = accept(scene, Teaching.of(scene, near_only=gesture.near, carry=gesture.carry), gesture.id)
    return draft_response(scene, draft, before.revision, teaching=_state(scene))


async def _gesture(request: Request) -> Response:
    gesture: _Teach | _TakeBack | _Accept = await read_message(request, _Teach | _TakeBack | _Accept)
    return await run_in_threadpool(lambda: _answer(scene_of(request), gesture))


def _current_state(request: Request) -> Response:
    return JSONResponse(_state(scene_of(request)), headers=UNCACHED)


def _tile(request: Request) -> Response:
    from epith_core.workspace.teaching.lesson_preview import Teaching, preview

    scene, asked = scene_of(request), request.query_params
    window, teaching = window_of(request, scene), Teaching.of(scene, near_only="near" in asked, carry="carry" in asked)
    found = preview(scene, teaching, window.mask_box.intersect(scene.image.mask_size.box))
    if teaching.is_empty:
        return overlay_response(None)
    before, operations = window.read(found.before) & EPITHELIUM, window.read(found.patch)
    after = (before & ~(operations >> 4) | operations) & EPITHELIUM
    values = inner((before ^ after) << before)
    values[window.edge(np.asarray(after, np.uint8))] = 3
    marks = inner(window.read(found.marks))
    return overlay_response(Overlay(np.where(marks > 0, marks + 3, values), PALETTE))


TEACHING_ROUTES: list[BaseRoute] = [
    Route("/teaching", _current_state),
    Route("/teaching", _gesture, methods=["POST"]),
    Route("/teaching/{tile}.png", _tile),
]
