"""The label sheet that goes with one reader's masks, so that importing the export gives her readings back whole."""

from epith_core.errors import ConflictError
from epith_core.masks.files.writing import OutputFile
from epith_core.store.images import ImageFilter
from epith_core.workspace.exporting.manifest import Holds, read_manifest
from epith_core.workspace.exporting.output_folder import OutputFolder
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import list_images

SHEET_NAME = "reading.csv"


def reader_sheet(workspace: Workspace, wanted: ImageFilter) -> OutputFile:
    images = sorted((each.image for each in list_images(workspace, wanted)), key=lambda image: image.id)
    read = (image for image in images if image.truth_version_id or image.grade or image.note)
    rows = ([image.name, image.case, image.grade, image.note] for image in read)
    return OutputFile(SHEET_NAME, [csv_bytes(["image", "case", "cin_grade", "note"], rows)])


def check_whose(folder: OutputFolder, reader: str | None) -> None:
    """Everyone's masks have the same names, so a folder holds one reader's, or else the truth."""
    entries = [entry for entry in read_manifest(folder.path) if (folder.path / entry.file).exists()]
    owner = next((entry.subject.stem for entry in entries[::-1] if entry.holds == Holds.READING), None)
    if owner != reader and (owner or any(entry.holds in (Holds.TRUTH, Holds.TRUTH_WITH_UNKNOWN) for entry in entries)):
        held = f"the readings of {owner}" if owner else "the truth"
        raise ConflictError(
            f"{folder.path} already holds {held}, which would be mixed with these. Name another folder."
        )
