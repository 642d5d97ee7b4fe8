"""The app's own HTTP routes, all under `links.route_url()`."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from epith_core.errors import ConflictError, MissingError, StorageError
from epith_core.ui.context import workspace
from epith_core.ui.file_routes import FILE_ROUTES
from epith_core.ui.links import route_url
from epith_core.ui.viewer.routes import ROUTES as VIEWER_ROUTES
from epith_core.workspace.library import get_image
from epith_core.workspace.originals import thumbnail

STATUS_CODES: dict[type[Exception], int] = {MissingError: 404, ConflictError: 409, StorageError: 507}


def own_routes() -> list[BaseRoute]:
    routes = [Route("/images/{image_id:int}/thumbnail.jpg", _thumbnail), *FILE_ROUTES, *VIEWER_ROUTES]
    return [Mount(route_url(), routes=routes)]


def error_response(_request: Request, error: Exception) -> Response:
    """How an EpithError leaves a route."""
    return JSONResponse({"error": str(error)}, STATUS_CODES.get(type(error), 400))


def _thumbnail(request: Request) -> Response:
    picture = thumbnail(workspace(), get_image(workspace(), request.path_params["image_id"]))
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})
