"""Deleting images and cases so that nothing of them is left in the workspace."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from sqlalchemy import select

from epith_core.errors import EpithError, InputError, MissingError, StorageError
from epith_core.store.tables import Image
from epith_core.workspace.deletion.job_records import clear_jobs, others_paused, wait_for_imports
from epith_core.workspace.deletion.traces import Traces
from epith_core.workspace.grading.grader import strip_grader_case_names
from epith_core.workspace.home import Workspace
from epith_core.workspace.images import library
from epith_core.workspace.model_changes import strip_case_names
from epith_core.workspace.training.splits import forget_cases_without_images

BEYOND_REACH = (
    "Earlier backups, exported files and whatever a model's weights have learned are beyond the reach of a deletion."
)


def images_named(workspace: Workspace, names: Sequence[str], cases: Sequence[str]) -> list[Image]:
    """Namesakes are told apart by the end of the folder that they came from: `ward-2/a.png`."""
    stored, chosen = library.all_images(workspace), {}
    for name in names:
        ending = "/" + name.replace("\\", "/")
        found = [image for image in stored if f"/{_path_of(image)}".endswith(ending)]
        if not found:
            raise MissingError(f"There is no image named {name}. Nothing was deleted.")
        if len(found) > 1:
            raise InputError(
                f"{name} fits {len(found)} images: {', '.join(map(_path_of, found))}. "
                "Name it with its folder, or delete it on the Images screen. Nothing was deleted."
            )
        chosen[found[0].id] = found[0]
    for case in cases:
        if not (found := [image for image in stored if image.case == case.strip()]):
            raise MissingError(f"There is no case named {case}. Nothing was deleted.")
        chosen |= {image.id: image for image in found}
    return list(chosen.values())


def with_their_cases(workspace: Workspace, ids: Sequence[int]) -> list[int]:
    """These images, and all others of their cases."""
    stored, wanted = library.all_images(workspace), set(ids)
    cases = {image.case for image in stored if image.id in wanted} - {None}
    return [image.id for image in stored if image.id in wanted or image.case in cases]


def delete_images(workspace: Workspace, ids: Sequence[int]) -> list[str]:
    """Returns a line for whatever else went with them, and for each file that stays."""
    workspace = workspace.unblinded
    with workspace.lock("deletion"):
        wait_for_imports(workspace)
        wanted = set(ids)
        images = [image for image in library.all_images(workspace) if image.id in wanted]
        notices = _finish(workspace, _on_record(workspace))
        notices += _finish(workspace, Traces.of(images))
    return notices + _files_that_stay(workspace, images)


def finish_deletion(workspace: Workspace) -> list[str]:
    """Go on with a deletion that was interrupted, if there is one."""
    with workspace.lock("deletion"):
        return _finish(workspace, _on_record(workspace))


def _on_record(workspace: Workspace) -> Traces | None:
    record = _unfinished(workspace)
    return msgspec.json.decode(record.read_bytes(), type=Traces) if record.exists() else None


def _finish(workspace: Workspace, traces: Traces | None) -> list[str]:
    if traces is None:
        return []
    with suppress(StorageError):  # A full disk must not prevent a deletion.
        workspace.save_file(_unfinished(workspace), msgspec.json.encode(traces))
    try:
        notices = _erase(workspace, traces)
    except (EpithError, OSError) as error:
        raise StorageError(
            f"The deletion is not complete. {error} It goes on when you next delete something or start the app."
        ) from error
    _unfinished(workspace).unlink(missing_ok=True)
    return notices


def _erase(workspace: Workspace, traces: Traces) -> list[str]:
    library.delete_rows(workspace, traces.ids)
    with others_paused(workspace):
        for content_hash in traces.hashes:
            library.remove_unlisted_files(workspace, content_hash)
        notices = clear_jobs(workspace, traces)
    forget_cases_without_images(workspace)
    strip_case_names(workspace)
    strip_grader_case_names(workspace)
    workspace.clear_abandoned_staging()
    if copies := list(workspace.home.glob("backups/schema-*.db")):
        notices.append("The copies of the database that were kept from before upgrades are removed too.")
    for copy in copies:
        copy.unlink()
    workspace.database.compact()
    return notices


def _files_that_stay(workspace: Workspace, deleted: Sequence[Image]) -> list[str]:
    with workspace.database.read() as session:
        sizes_with_scenes = set(session.scalars(select(Image.file_bytes).where(Image.scene.is_not(None))))
    return [
        f"{image.location} was read in place. It is not in the workspace, and stays where it is."
        if image.in_place
        else f"{image.name} shares its file with other scenes. Its pixels stay until they are deleted too."
        for image in deleted
        if image.in_place or (image.scene is not None and image.file_bytes in sizes_with_scenes)
    ]


def _path_of(image: Image) -> str:
    return f"{image.source_folder}/{image.name}" if image.source_folder else image.name


def _unfinished(workspace: Workspace) -> Path:
    return workspace.home / "scratch" / "unfinished-deletion.json"
