"""Measuring many images, as a job or for the CSV. One bad image does not stop the rest."""

from collections.abc import Iterable, Iterator

from epith_core.errors import InputError, MissingError
from epith_core.grading.measurements import Piece
from epith_core.grading.table import COLUMNS, rows
from epith_core.progress import Report
from epith_core.store.tables import Image
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.grading.measuring import Outlined, outlined
from epith_core.workspace.grading.pieces import piece_grades, ruled_pieces
from epith_core.workspace.home import Workspace


class Batch:
    """Iterating gives the ruled pieces of each image that has a truth or a prediction."""

    def __init__(
        self, workspace: Workspace, images: Iterable[Image], report: Report = lambda _share, _name: None
    ) -> None:
        found = [outlined(workspace, image) for image in images]
        self.subjects = [subject for subject in found if subject]
        self.without_outline = len(found) - len(self.subjects)
        self.failures: list[str] = []
        self._workspace, self._report = workspace, report

    def __iter__(self) -> Iterator[tuple[Outlined, list[Piece]]]:
        for done, subject in enumerate(self.subjects):

            def progress(share: float, done: int = done, name: str = subject.image.name) -> None:
                self._report((done + share) / len(self.subjects), name)

            progress(0)
            try:
                yield subject, ruled_pieces(self._workspace, subject, progress)
            except (InputError, MissingError) as error:
                self.failures.append(str(error))


def measurements_csv(workspace: Workspace, batch: Batch) -> bytes:
    """`cin_grade` is the image's, and `piece_grade` what was given to that piece alone."""

    def lines() -> Iterator[list[object]]:
        for subject, pieces in batch:
            image, grades = subject.image, piece_grades(workspace, subject.image.id, pieces)
            for piece in pieces:
                for row in rows(image.name, [piece], image.microns_per_pixel):
                    yield [*row.values(), image.case, image.grade, grades.of(piece), subject.description]

    return csv_bytes([*COLUMNS, "case", "cin_grade", "piece_grade", "outline"], lines())
