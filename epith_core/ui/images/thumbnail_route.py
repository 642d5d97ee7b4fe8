"""The route that serves thumbnails."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from epith_core.ui.context import request_reviewer, request_workspace, reviewer
from epith_core.ui.server.links import route_url
from epith_core.workspace.images.library import Listed, get_image
from epith_core.workspace.images.thumbnails import thumbnail
from epith_core.workspace.readings.study import as_chosen_by


def thumbnail_url(listed: Listed, *, outlined: bool, hides_prediction: bool) -> str:
    """The thumbnail's address. It changes whenever the thumbnail does, so browsers may cache it."""
    image = listed.image
    query = {"v": image.content_hash[:12], "reviewer": reviewer()}
    if outlined:
        query["outlines"] = f"{'hidden' if hides_prediction else listed.prediction_id}-{image.truth_version_id}"
    return route_url(f"/images/{image.id}/thumbnail.jpg?{urlencode(query)}")


def _thumbnail(request: Request) -> Response:
    seen = as_chosen_by(request_workspace(request), request_reviewer(request))
    image = get_image(seen, request.path_params["image_id"])
    picture = thumbnail(seen, image, outlined="outlines" in request.query_params)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


IMAGE_ROUTES = [Route("/images/{image_id:int}/thumbnail.jpg", _thumbnail)]
