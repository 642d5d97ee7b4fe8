"""The viewer as a Streamlit component, and the events that it sends back."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import uuid4

import msgspec
import streamlit as st

from epith_core.store.tables import Image
from epith_core.ui.server.links import route_url
from epith_core.ui.viewer.assets import files_version
from epith_core.ui.viewer.shapes import Shape
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.scene import Scene, Shown

KEY = "viewer"
LOADER = """
const add = (tag, properties) => new Promise((onload, onerror) => {
  document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
});
let loaded;

export default async function (component) {
  const file = (name) => new URL(`${component.data.files}/${name}`, location.href);
  loaded ??= Promise.all([
    import(file("mount.js")),
    add("script", { src: file("openseadragon.min.js") }),
    add("link", { rel: "stylesheet", href: file("viewer.css") }),
  ]);
  (await loaded)[0].default(component);
}
"""


@dataclass(frozen=True)
class Event:
    name: str
    details: dict[str, Any]
    shown: Shown
    """What was on screen at the time. Its reviewer is only a claim."""
    session: str
    sequence: int


@dataclass
class Link:
    """One browser session's exchange with its viewer."""

    session: str = field(default_factory=lambda: uuid4().hex)
    """After a restart the browser sends its old events again, and these must not be acted on."""
    handled: int = 0
    request: dict[str, Any] | None = None

    def events(self) -> Iterator[Event]:
        """Each once, in order, however many runs were cut short."""
        for event in msgspec.convert(st.session_state.get(KEY, {}).get("events") or [], list[Event]):
            if event.session == self.session and event.sequence > self.handled:
                self.handled = event.sequence
                yield event

    def after_saving(self, name: str, **details: Any) -> None:
        """Have the viewer send this event once every stroke has reached the server."""
        self.request = {"id": uuid4().hex, "name": name, "details": details}


@dataclass(frozen=True)
class Extras:
    """What the viewer shows or prepares, beyond its scene."""

    shapes: Sequence[Shape] = ()
    has_regions: bool = False
    drawing_shapes: bool = False
    predicting_job: int | None = None
    next_scene: Scene | None = None


def viewer(scene: Scene, draft: DraftState, link: Link, extras: Extras) -> None:
    data = {
        "routes": route_url(),
        "files": route_url(f"/viewer/{files_version()}"),
        **_sent(scene),
        "next": extras.next_scene and _sent(extras.next_scene),
        "draft": {"revision": draft.revision, "canUndo": draft.can_undo, "canRedo": draft.can_redo},
        "link": {"session": link.session, "handled": link.handled},
        "request": link.request,
        "shapes": [
            vars(shape) | {"points": [(float(x), float(y)) for x, y in shape.points]} for shape in extras.shapes
        ],
        "hasRegions": extras.has_regions,
        "drawingShapes": extras.drawing_shapes,
        "predictingJob": extras.predicting_job,
    }
    mount = st.components.v2.component("epith_viewer", js=LOADER, isolate_styles=False)
    mount(key=KEY, data=data, on_events_change=lambda: None)


def _sent(scene: Scene) -> dict[str, Any]:
    return {"image": _described(scene.image), "shown": asdict(scene.shown)}


def _described(image: Image) -> dict[str, Any]:
    microns = image.microns_per_pixel
    return {
        "name": image.name,
        "hash": image.content_hash,
        "width": image.width,
        "height": image.height,
        "isSlide": image.is_slide,
        "maskDownsample": image.mask_downsample,
        "micronsPerPixel": microns,
        "magnification": 10 / microns if microns else image.magnification,
        "tiles": route_url(f"/images/{image.id}/tiles"),
    }
