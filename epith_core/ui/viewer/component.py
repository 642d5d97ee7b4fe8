"""The viewer's three places in the Streamlit page. It gets settings, and reports what it has on screen."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.masks.labels import Label
from epith_core.scale import MAGNIFICATIONS
from epith_core.store.images import ImageFilter
from epith_core.ui.server.links import route_url
from epith_core.ui.viewer.assets import files_version
from epith_core.ui.viewer.marks import Mark
from epith_core.workspace.review.scene import Shown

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
class Settings:
    """What the page's widgets decide."""

    reviewer: str
    consensus: bool
    hides_prediction: bool
    model: str
    preset: str | None
    thresholds: dict[str, float]
    """By the model's hash."""
    filter: ImageFilter


@dataclass(frozen=True)
class Selection:
    point: tuple[int, int]
    click: int
    """Tells a new click from one that is reported again."""


@dataclass(frozen=True)
class Report:
    """It may be late, so nothing is stored on its word."""

    id: str
    shown: Shown | None
    """None if the image cannot be shown."""
    model: str | None
    selected: Selection | None


def last_report() -> Report | None:
    sent = st.session_state.get(KEY, {}).get("report")
    return msgspec.convert(sent, Report) if sent else None


def viewer(settings: Settings, report: Report | None) -> None:
    labels = {label: label.hex_colour for label in Label}
    constants = {"routes": route_url(), "grades": list(Grade), "labels": labels, "magnifications": MAGNIFICATIONS}
    _mount("viewer", KEY, settings=settings, received=report and report.id, **constants)


def viewer_panel() -> None:
    """The heading, the grade, the note and the approval."""
    _mount("panel", "viewer-panel")


def details_drawn(image_id: int | None, marks: Sequence[Mark], suggestion: Grade | None) -> None:
    """Last in a run: it tells the viewer which image the rest of the panel is about, and what is suggested there."""
    _mount("details", "viewer-details", image_id=image_id, marks=marks, suggestion=suggestion)


def _mount(part: str, key: str, **data: object) -> None:
    sent = msgspec.to_builtins({"part": part, "files": route_url(f"/viewer/{files_version()}"), **data})
    mount = st.components.v2.component("epith_viewer", js=LOADER, isolate_styles=False)
    mount(key=key, data=sent, on_report_change=lambda: None)
