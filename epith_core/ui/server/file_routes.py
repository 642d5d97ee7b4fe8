"""The routes by which files come and go without passing through memory."""

from anyio import open_file
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from epith_core.errors import InputError
from epith_core.limits import MAX_FILE_BYTES
from epith_core.ui.context import request_workspace, workspace
from epith_core.workspace.exporting.downloads import download_of
from epith_core.workspace.home import storage_errors
from epith_core.workspace.importing.uploads import upload_target

_BUFFER_BYTES = 1024**2


async def _upload(request: Request) -> Response:
    target = upload_target(workspace(), request.path_params["token"], request.query_params.get("path", ""))
    too_large = InputError(
        f"{target.name} is over the limit of {MAX_FILE_BYTES // 1024**3} GB. Export it with compression."
    )
    if int(request.headers.get("content-length", 0)) > MAX_FILE_BYTES:
        raise too_large
    with storage_errors():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            async with await open_file(target, "wb", buffering=_BUFFER_BYTES) as file:
                received = 0
                async for block in request.stream():
                    received += await file.write(block)
                    if received > MAX_FILE_BYTES:
                        raise too_large
        except BaseException as error:
            target.unlink(missing_ok=True)
            if not isinstance(error, ClientDisconnect):
                raise
    return Response(status_code=204)


def _download(request: Request) -> Response:
    path, name = download_of(request_workspace(request), request.path_params["job_id"])
    return FileResponse(path, filename=name, headers={"Cache-Control": "no-store"})


FILE_ROUTES = [
    Route("/uploads/{token}", _upload, methods=["PUT"]),
    Route("/exports/{job_id:int}", _download),
]
