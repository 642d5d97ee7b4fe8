"""Drawn strips in a workspace."""

from epith_core.grading.rulings import Ruling
from epith_core.grading.validation import FOUR_TIERS
from epith_core.masks.raster import Raster
from epith_core.scale import Scale
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.grading.pieces import ruled_pieces, save_ruling
from epith_core.workspace.images.library import add_image, examine, get_image
from tests.grading.strips import Strip
from tests.samples import write_png


def add_drawn(workspace, pixels, mask, name="strip.png", mpp=1.0, **labels):
    candidate = examine(workspace, write_png(workspace.home.parent / "incoming.png", pixels), name, Scale(mpp))
    truth = None if mask is None else Raster.from_array(mask)
    return add_image(workspace, candidate, author="importer", batch="tests", truth=truth, **labels)


def add_strip(workspace, strip, name="strip.png", mpp=1.0, **labels):
    return add_drawn(workspace, *strip.draw()[:2], name, mpp, **labels)


def add_graded_cases(workspace, cases):
    """Small strips of each grade in turn, at various angles."""
    images = []
    for case in range(cases):
        grade = FOUR_TIERS[case % 4]
        strip = Strip(90 + case % 5 * 8, degrees=case % 3 * 178, grade=grade, size=(140, 200), seed=case)
        images.append(add_strip(workspace, strip, f"case-{case}.png", case=f"case-{case}", grade=grade))
    return images


def subject_of(workspace, image):
    return outlined(workspace, get_image(workspace, image.id))


def pieces_of(workspace, image):
    return ruled_pieces(workspace, subject_of(workspace, image))


def rule(workspace, image, piece, choice):
    save_ruling(workspace, image.id, Ruling.on(piece, choice.kind, choice.point), "reviewer-a")
