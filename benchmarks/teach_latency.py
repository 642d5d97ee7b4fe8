"""From lifting the pen to the new preview, in Chromium: `python -m benchmarks.teach_latency [--screenshot FILE]`."""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.mosaic import tissue_mosaic
from benchmarks.viewer import NOTE_INPUT, report
from epith_core.geometry import Size
from epith_core.scale import Scale
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import add_image, examine
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import predict_image
from tests.browser.review_page import READY, ReviewPage
from tests.browser.server import LAPTOP, Server, launch_chromium
from tests.samples import write_png

SIZE = Size(2310, 1732)
STROKES = 10
STOPWATCH = """(ready) => {
  const root = document.querySelector(".epith-viewer");
  window.stopwatch = new Promise((resolve) => addEventListener("pointerup", async () => {
    const frame = () => new Promise(requestAnimationFrame);
    do await frame(); while (root.dataset.saved !== "yes");
    while (!root.matches(ready)) await frame();
    resolve(performance.now() - lastInput);
  }, { once: true, capture: true }));
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpp", type=float, default=1.0)
    parser.add_argument("--screenshot")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Workspace.open(Path(folder) / "home")) as workspace:
        file = write_png(Path(folder) / "mosaic.png", tissue_mosaic(SIZE))
        image = add_image(workspace, examine(workspace, file, scale=Scale(arguments.mpp)), author="benchmark", batch="")
        predict_image(workspace, current_model(workspace), image.id)
        with Server(workspace.home) as server, sync_playwright() as playwright:
            page = server.sign_in(launch_chromium(playwright).new_page(viewport=LAPTOP))
            page.set_default_timeout(180_000)
            page.add_init_script(NOTE_INPUT)
            review = ReviewPage(page, server).open(image.id)
            started = time.perf_counter()
            review.press("t", *"[[[[[[")
            review.ready()
            print(f"Picking Teach in a new server, until the features are ready: {time.perf_counter() - started:.1f} s")
            times = []
            for number in range(STROKES):
                x, y = 200 + 210 * number, 300 + 470 * number % 1300
                review.button("Other" if number % 2 else "Epithelium").click()
                page.evaluate(STOPWATCH, READY)
                review.stroke((x, y), (x + 40, y + 10), (x + 80, y))
                times.append(page.evaluate("stopwatch"))
            report(f"Stroke to preview, {SIZE.width} × {SIZE.height} at {arguments.mpp:g} µm/px", times)
            if arguments.screenshot:
                page.screenshot(path=arguments.screenshot)


if __name__ == "__main__":
    main()
