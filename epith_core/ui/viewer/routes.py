"""What the viewer asks of the server: the queue, an image's state, its prediction, and that commands be applied."""

from typing import get_args

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from epith_core.errors import InputError, MissingError
from epith_core.store.images import ImageFilter
from epith_core.ui.context import request_reviewer, request_workspace, whole_workspace
from epith_core.ui.viewer.assets import serve_file
from epith_core.ui.viewer.messages import decode, json_response, read_body, vouched_for
from epith_core.ui.viewer.overlays import LEVELS, MARGIN, Window, truth_layer
from epith_core.ui.viewer.tile_routes import figure, image_tile, layer_tile
from epith_core.workspace import jobs
from epith_core.workspace.images.library import get_image, image_ids
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.models import find_model
from epith_core.workspace.predictions.cached import find_prediction
from epith_core.workspace.predictions.outlining import queue_prediction
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.people import hides_prediction
from epith_core.workspace.readings.study import reviewed_by
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.commands import Question, RowId
from epith_core.workspace.review.gestures import AnyGesture
from epith_core.workspace.review.image_state import JobState, OutlineState, image_state
from epith_core.workspace.review.labelling import AnyLabelling
from epith_core.workspace.review.stream import Envelope, Receipt, apply_command

LARGEST_REPAINT_PX = 1_000_000
GONE = 410


def _queue(request: Request) -> Response:
    wanted: ImageFilter = decode(request.query_params.get("filter", "{}"), ImageFilter)
    return json_response(image_ids(request_workspace(request), wanted))


def _image(request: Request) -> Response:
    """With the prediction of `model`, unless that is hidden, and the progress of the `job` that makes it."""
    asked, allowed = request.query_params, request_workspace(request)
    # The job first: if it ends between the looks, its prediction is still seen.
    job = jobs.find_job(allowed, decode(asked["job"], RowId)) if "job" in asked else None
    reviewer, consensus = request_reviewer(request), "consensus" in asked and not allowed.is_blind
    hides = allowed.hides_model or hides_prediction(allowed, reviewer)
    workspace = reviewed_by(allowed, reviewer, consensus=consensus, hides_prediction=hides)
    try:
        image = get_image(workspace, request.path_params["image_id"])
    except MissingError as error:
        return json_response({"error": str(error)}, GONE)
    open_source(workspace, image)
    model = find_model(workspace, asked["model"]) if "model" in asked and not hides else None
    prediction = model and find_prediction(workspace, image.id, model.content_hash)
    predicted = {
        "hides_prediction": model is None,
        "prediction": prediction
        and {
            "id": prediction.id,
            "model_hash": prediction.model_hash,
            "tells_kinds": prediction.kinds_raster_id is not None,
        },
        "outlining": model and job and JobState.of(job),
    }
    return json_response(image_state(Desk(workspace, image.id, reviewer, consensus), image) | predicted)


def _start_outlining(request: Request) -> Response:
    workspace = request_workspace(request)
    if workspace.hides_model:
        raise InputError("This study hides the model's outline.")
    image = get_image(workspace, decode(request.query_params.get("image", ""), RowId))
    model = find_model(workspace, request.query_params.get("model", ""))
    return json_response({"job": queue_prediction(workspace, [image.id], model, urgent=True).id})


def _stop_outlining(request: Request) -> Response:
    workspace = request_workspace(request)
    jobs.cancel(workspace, jobs.get_job(workspace, decode(request.path_params["job"], RowId)).id)
    return json_response({})


async def _command(request: Request) -> Response:
    return await run_in_threadpool(_answer, request, await read_body(request))


def _answer(request: Request, body: bytes) -> Response:
    sent: Envelope = decode(body, Envelope)
    if vouched_for(request, sent.shown) != sent.shown:
        return json_response({"is_foreign": True, "error": "This was given under another account."}, 403)
    try:
        receipt = apply_command(whole_workspace(), sent)
    except Question as asked:
        return json_response({"question": {"topic": asked.topic, "text": str(asked), "answers": asked.answers}}, 409)
    desk, image = receipt.scene.desk, receipt.scene.image
    is_gesture = isinstance(sent.command, get_args(AnyGesture | AnyLabelling))
    response = json_response(
        {
            "before": receipt.before,
            "after": receipt.after,
            "changed": receipt.changed and receipt.changed.scaled(image.mask_downsample),
            # Before the state, whose revision then tells whether someone else's change has slipped into it.
            "repaint": _repaint(request, receipt),
            "state": {"outline": OutlineState.of(desk, image)} if is_gesture else image_state(desk, image),
        }
    )
    if isinstance(sent.command, Approve):
        # Nobody waits for these: the Metrics screen makes up any that a crash has left out.
        response.background = BackgroundTask(log_scores, whole_workspace(), [image.id])
    return response


def _repaint(request: Request, receipt: Receipt) -> dict[str, object] | None:
    """The changed part of the truth layer at the viewer's `level`, which saves it a second round trip."""
    if receipt.changed is None or "level" not in request.query_params:
        return None
    level: int = decode(request.query_params["level"], int)
    if level not in LEVELS:
        return None
    grid, filled = receipt.scene.image.mask_size.reduced(2.0**level), "filled" in request.query_params
    box = receipt.changed.scaled(2.0**-level).grow(MARGIN).intersect(grid.box)
    if box.is_empty or box.size.area > LARGEST_REPAINT_PX:
        return None
    png = truth_layer(receipt.scene, Window.on(receipt.scene, level, box, filled=filled)).png()
    return {"level": level, "filled": filled, "box": box, "png": png}


ROUTES: list[BaseRoute] = [
    Route("/viewer/{version}/{name}", serve_file),
    Route("/images/{image_id:int}/tiles/{tile}.jpg", image_tile),
    Route("/layers/{layer}/{tile}.png", layer_tile),
    Route("/figure.png", figure),
    Route("/queue", _queue),
    Route("/review/{image_id:int}", _image),
    Route("/outlining", _start_outlining, methods=["POST"]),
    Route("/outlining/{job}", _stop_outlining, methods=["DELETE"]),
    Route("/commands", _command, methods=["POST"]),
]
