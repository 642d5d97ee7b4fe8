"""Measuring many images, for the CSV or the grader. One bad image does not stop the rest."""

from collections.abc import Iterable, Iterator

from epith_core.failures import noting_failure
from epith_core.grading.measurements import Piece
from epith_core.progress import Report, progress_of_each, unreported
from epith_core.store.tables import Image
from epith_core.workspace.grading.measuring import Outlined, outlined
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.scales import estimate_missing


class MeasuringBatch:
    """Iterating gives the ruled pieces of each image that has a truth or a prediction."""

    def __init__(self, workspace: Workspace, images: Iterable[Image], report: Report = unreported) -> None:
        images = list(images)
        estimate_missing(workspace, images, lambda _share, name: report(0, name))
        found = [outlined(workspace, image) for image in images]
        self.subjects = [subject for subject in found if subject]
        self.without_outline = len(found) - len(self.subjects)
        self.failures: list[str] = []
        self._workspace, self._report = workspace, report

    def __iter__(self) -> Iterator[tuple[Outlined, list[Piece]]]:
        names = [subject.image.name for subject in self.subjects]
        for subject, progress in zip(self.subjects, progress_of_each(self._report, names), strict=True):
            with noting_failure(self.failures, subject.image.name):
                yield subject, ruled_pieces(self._workspace, subject, progress)
