"""The app's own HTTP routes, all under `links.route_url()`."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount

from epith_core.errors import ConflictError, MissingError, StorageError
from epith_core.ui.images.thumbnail_route import IMAGE_ROUTES
from epith_core.ui.server.file_routes import FILE_ROUTES
from epith_core.ui.server.links import route_url
from epith_core.ui.viewer.routes import ROUTES as VIEWER_ROUTES

STATUS_CODES: dict[type[Exception], int] = {MissingError: 404, ConflictError: 409, StorageError: 507}


def own_routes() -> list[BaseRoute]:
    routes = [*IMAGE_ROUTES, *FILE_ROUTES, *VIEWER_ROUTES]
    return [Mount(route_url(), routes=routes)]


def error_response(_request: Request, error: Exception) -> Response:
    """How an EpithError leaves a route."""
    return JSONResponse({"error": str(error)}, STATUS_CODES.get(type(error), 400))
