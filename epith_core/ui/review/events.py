"""Acting on what the reviewer did since the last run."""

from dataclasses import replace

from epith_core.errors import ConflictError
from epith_core.grading.grades import Grade
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.review.canvas import Canvas
from epith_core.ui.review.grade import save_note, set_grade
from epith_core.ui.review.visit import Conflict, Visit
from epith_core.ui.viewer.component import Event
from epith_core.ui.viewer.shapes import ShapeClick
from epith_core.workspace.images.library import get_image
from epith_core.workspace.review import approving
from epith_core.workspace.review.scene import Scene

DIRECTIONS = {"next": 1, "previous": -1}


def catch_up(visit: Visit) -> None:
    """What was typed or drawn is saved before any event can leave the image."""
    save_note(visit.image)
    if visit.image.sheet:
        visit.image.sheet.save()
    for event in visit.link.events():
        _handle(visit, event)


def step(visit: Visit, direction: str) -> None:
    if not visit.step(DIRECTIONS[direction]):
        visit.toasts.append(f"There is no {direction} image.")


def _handle(visit: Visit, event: Event) -> None:
    image, details = visit.image, event.details
    is_current = event.shown.image_id == image.id
    match event.name:
        case "next" | "previous":
            step(visit, event.name)
        case "address":
            visit.open_address(details["image"])
        case "grade":
            set_grade(
                event.shown.image_id, Grade(details["grade"]), reviewer(), image.suggestion if is_current else None
            )
        case "approve" if is_current:
            _approve(visit, _scene(event), **details)
        case "shapes" if is_current:
            image.sheet = Canvas.over(_scene(event), details["box"], details["size"])
        case "close-shapes":
            image.sheet = None
        case "shape" if is_current:
            image.click = ShapeClick(**details)
        case "changed" if is_current:
            image.question = None


def _scene(event: Event) -> Scene:
    return Scene.of(workspace(), replace(event.shown, reviewer=reviewer()))


def _approve(
    visit: Visit, scene: Scene, *, sure: bool = False, all_reviewed: bool = False, despite: int | None = None
) -> None:
    visit.image.sheet = None
    if all_reviewed:
        approving.mark_all_reviewed(scene)
    visit.image.question = None if sure else approving.doubt_about(scene)
    if visit.image.question:
        return
    try:
        approving.approve(scene, despite)
    except ConflictError as error:
        visit.image.question = Conflict(str(error), get_image(workspace(), scene.image.id).truth_version_id)
        return
    if not visit.step(+1):
        visit.toasts.append("Approved. That was the last image.")
