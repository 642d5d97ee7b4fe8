"""The folders in which uploaded files wait until they are imported."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from epith_core.errors import InputError
from epith_core.limits import MAX_NESTING
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace

ABANDONED_AFTER_SECONDS = 24 * 3600


def uploads_folder(workspace: Workspace) -> Path:
    return workspace.home / "scratch" / "uploads"


def upload_folder(workspace: Workspace, token: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}", token):
        raise InputError("This is not an upload's address. Reload the page.")
    return uploads_folder(workspace) / token


def upload_target(workspace: Workspace, token: str, relative_path: str) -> Path:
    """Where a file goes, given its path as the browser has it. It cannot leave the upload's folder."""
    folder = upload_folder(workspace, token)
    parts = [part for part in re.split(r"[/\\]", relative_path.replace("\0", "")) if part.strip(". ")]
    target = folder.joinpath(*parts)
    if not 0 < len(parts) <= MAX_NESTING or not target.is_relative_to(folder):
        raise InputError(f"{relative_path} is not a name that a file can have. Rename it.")
    return target


def discard_uploads(workspace: Workspace, tokens: Iterable[str]) -> None:
    for token in tokens:
        shutil.rmtree(upload_folder(workspace, token), ignore_errors=True)


def discard_abandoned(workspace: Workspace) -> None:
    """Remove old uploads that were never imported."""
    awaited = {token for job in jobs.open_jobs(workspace, "import") for token in job.parameters["uploads"]}
    for folder in workspace.folder("scratch", "uploads").iterdir():
        with suppress(OSError):
            if folder.name not in awaited and time.time() - folder.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(folder)
