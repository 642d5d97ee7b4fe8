"""Driving the Review screen as a reviewer would, in image pixels."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.waiting import wait_for

READY = ".epith-viewer[data-tiles=ready][data-overlays=ready][data-saved=yes]"
ON_SCREEN = """(root, points) => {
  const { stage } = root.viewer, { left, top } = stage.node.getBoundingClientRect();
  const pixel = ([x, y]) => stage.viewport.imageToViewerElementCoordinates(new OpenSeadragon.Point(x, y));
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
        self.canvas = page.locator(".st-key-shapes-canvas canvas.upper-canvas")

    def open(self, image_id, query=""):
        self.page.goto(f"{self.server.url}/review?image={image_id}{query}")
        return self.ready(image_id)

    def ready(self, image_id=None):
        """Everything is saved, and on screen."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        selector = READY + (f"[data-image='{image_id}']" if image_id else "")
        self.page.wait_for_function("selector => !!document.querySelector(selector)", arg=selector)
        return self

    def idle(self):
        """The page has run, and is not running."""
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")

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

    def open_shapes(self):
        """Returns the function from image pixels to the screen, while the canvas is open."""
        view, size = self.viewer.evaluate("({ viewer }) => [viewer.stage.visibleBox(), viewer.data.image]")
        left, top, right = max(0, view[0] // 1), max(0, view[1] // 1), min(size["width"], -(-view[2] // 1))
        self.press("s")
        expect(self.canvas).to_be_visible()
        expect(self.viewer).to_be_hidden()
        self.idle()

        def place(*points):
            frame = self.canvas.bounding_box()
            scale = frame["width"] / (right - left)
            return [(frame["x"] + (x - left) * scale, frame["y"] + (y - top) * scale) for x, y in points]

        return place

    def choose_shape(self, name):
        """Once the canvas has taken the choice on."""
        self.page.locator(".st-key-shapes-bar").get_by_text(name, exact=True).click()
        expect(self.page.locator(".st-key-shapes-bar")).to_contain_text(SHAPE_HINTS[name])
        self.idle()


SHAPE_HINTS = {"Lasso": "Draw around", "Polygon": "each corner", "Rectangle": "corner to corner", "Erase": "to erase"}
