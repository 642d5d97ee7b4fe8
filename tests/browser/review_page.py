"""Driving the Review screen as a reviewer would, in image pixels."""

import math
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.waiting import wait_for

READY = ".epith-viewer[data-tiles=ready][data-overlays=ready]:is([data-saved=yes], [data-saved=asking])"
COMMANDS = re.compile("/epith/commands")
ON_SCREEN = """(root, points) => {
  const { stage } = root.viewer, { left, top } = stage.node.getBoundingClientRect();
  const fraction = ([x, y]) => new OpenSeadragon.Point(x, y).divide(stage.image.width);
  const pixel = (point) => stage.viewport.pixelFromPoint(fraction(point), true);
  return points.map(pixel).map(({ x, y }) => [left + x, top + y]);
}"""
OVERLAY_COLOUR = """(root, [x, y]) => {
  const { canvas } = root.viewer.overlay, { left, top } = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
}"""


class ReviewPage:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.viewer = page.locator(".epith-viewer")
        self.canvas = page.locator(".ev-sheet canvas.upper-canvas")
        self.note = page.get_by_role("textbox", name="Note")
        self.question = page.locator(".ev-question")
        self.too_soon = page.locator(".ev-notice-too-soon")
        self.saved = page.locator(".ev-saved")

    def open(self, image_id, query=""):
        self.page.goto(f"{self.server.url}/review?image={image_id}{query}")
        return self.ready(image_id)

    def ready(self, image_id=None):
        """Everything is saved, and has been on screen long enough to be seen."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self._matching(READY, image_id)

    def seen(self, image_id=None):
        """As `ready`, but commands may be waiting."""
        return self._matching(".epith-viewer", image_id)

    def _matching(self, selector, image_id):
        selector += "[data-seen=all]" + (f"[data-image='{image_id}']" if image_id else "")
        self.page.wait_for_function("selector => !!document.querySelector(selector)", arg=selector)
        return self

    def idle(self):
        """Streamlit has drawn the details of this image, and is not running."""
        expect(self.page.locator(".epith-panel")).to_have_attribute("data-details", "current")
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        return self

    @contextmanager
    def withholding(self, addresses):
        """Requests for them fail meanwhile."""
        self.page.route(addresses, lambda route: route.abort())
        yield
        self.page.unroute(addresses)

    def stop_server(self):
        """Streamlit soon tells of that in a box, which the reader closes."""
        self.server.stop()
        self.page.get_by_role("dialog").get_by_role("button", name="Close").click()
        expect(self.page.get_by_role("dialog")).to_be_hidden()

    def until(self, condition):
        """Unlike sleeping, waiting on the page lets Playwright answer the browser."""
        wait_for(lambda: self.page.wait_for_timeout(30) or condition())

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    @contextmanager
    def holding(self, key):
        self.page.keyboard.down(key)
        yield
        self.page.keyboard.up(key)

    def view(self):
        return self.viewer.evaluate("root => root.viewer.stage.view")

    def show(self, x, y, scale):
        self.viewer.evaluate("(root, view) => root.viewer.stage.show(view)", {"x": x, "y": y, "scale": scale})
        self.ready()

    def brush_radius(self):
        """In image pixels, from the ring that the reviewer sees."""
        ring = self.page.locator(".ev-ring").evaluate("ring => parseFloat(ring.style.width)")
        return ring / 2 / self.view()["scale"]

    def on_screen(self, *points):
        return self.viewer.evaluate(ON_SCREEN, [list(point) for point in points])

    def overlay_colour(self, point):
        return tuple(self.viewer.evaluate(OVERLAY_COLOUR, self.on_screen(point)[0]))

    def stroke(self, *points):
        self.drag(self.on_screen(*points))

    def drag(self, screen_points):
        mouse = self.page.mouse
        mouse.move(*screen_points[0])
        mouse.down()
        for point in screen_points[1:]:
            mouse.move(*point)
        mouse.up()

    def open_shapes(self, *choices):
        self.press("s")
        expect(self.canvas).to_be_visible()
        for name in choices:
            self.choose_shape(name)
        return self

    def choose_shape(self, name):
        choice = self.page.locator(".ev-options").get_by_role("button", name=name, exact=True)
        choice.click()
        expect(choice).to_have_attribute("aria-pressed", "true")

    def click(self, *points):
        for point in self.on_screen(*points):
            self.page.mouse.click(*point)

    def circle(self, x, y, radius):
        angles = [math.tau * step / 24 for step in range(25)]
        self.stroke(*((x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles))
