"""The route that serves thumbnails."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from epith_core.ui.context import workspace
from epith_core.ui.server.links import route_url
from epith_core.workspace.images.library import Listed, get_image
from epith_core.workspace.images.thumbnails import thumbnail


def thumbnail_url(listed: Listed, *, outlined: bool) -> str:
    """The thumbnail's address. It changes whenever the thumbnail does, so browsers may cache it."""
    image = listed.image
    outlines = f"&outlines={listed.prediction_id}-{image.truth_version_id}" if outlined else ""
    return route_url(f"/images/{image.id}/thumbnail.jpg?v={image.content_hash[:12]}{outlines}")


def _thumbnail(request: Request) -> Response:
    image = get_image(workspace(), request.path_params["image_id"])
    picture = thumbnail(workspace(), image, outlined="outlines" in request.query_params)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


IMAGE_ROUTES = [Route("/images/{image_id:int}/thumbnail.jpg", _thumbnail)]
