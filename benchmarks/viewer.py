"""The Review screen in Chromium, at 1366 × 768: opening, frame rate, strokes, and moving on."""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.giant_slide import giant_slide
from epith_core.store.tables import Image
from epith_core.training.folders import data_folder
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import add_image, examine
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.predictions.outlining import predict_image, queue_prediction
from tests.browser.review_page import READY, ReviewPage
from tests.browser.server import LAPTOP, Server, launch_chromium

STROKES = 7
NOTE_INPUT = """for (const type of ["keydown", "pointerup"]) {
  addEventListener(type, (event) => (window.lastInput = event.timeStamp), true);
}"""
STOPWATCH = """(ready) => {
  const state = ({ viewer: { current } }) => `${current.id} ${current.state?.outline.revision}`;
  const root = document.querySelector(".epith-viewer"), before = state(root), deadline = performance.now() + 20_000;
  window.stopwatch = (async () => {
    // A task queued from a frame's callback runs once that frame has been drawn.
    const drawn = () => new Promise((resolve) => requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel(), isDone = () => state(root) !== before && root.matches(ready);
      port1.onmessage = () => resolve(isDone());
      port2.postMessage(null);
    }));
    while (!(await drawn())) if (performance.now() > deadline) throw new Error("Nothing changed on screen.");
    return performance.now() - lastInput;
  })();
}"""
FLIGHT = """async ({ viewer: { stage } }, zooms) => {
  let draws = 0;
  const count = () => (draws += 1), start = await new Promise(requestAnimationFrame), seconds = 2;
  stage.osd.addHandler("update-viewport", count);
  for (let last = start; last < start + 1000 * seconds; ) {
    const now = await new Promise(requestAnimationFrame), turn = (now - start) / 1000, step = now - last;
    if (zooms) stage.viewport.zoomBy(2 ** ((turn < 1 ? -1 : 1) * step / 300), null, true);
    else stage.drag(-0.7 * step * Math.cos(turn), -0.7 * step * Math.sin(turn));
    last = now;
  }
  stage.osd.removeHandler("update-viewport", count);
  return (1000 * draws) / (performance.now() - start);
}"""


def fill(workspace: Workspace) -> list[Image]:
    """The two slides and then the pictures, all predicted."""
    giant = workspace.home.parent / "giant.tif"
    files = [data_folder() / "slides" / "oesophagus.tiff", giant if giant.exists() else giant_slide(giant)]
    images = []
    for file in [*files, *sorted((data_folder() / "squamous" / "test" / "images").iterdir())]:
        images.append(add_image(workspace, examine(workspace, file), author="benchmark", batch="", in_place=True))
        predict_image(workspace, current_model(workspace), images[-1].id)
    return images


def timed_key(review: ReviewPage, key: str, ready: str = READY) -> float:
    """Milliseconds from a key to every tile and outline of what it asks for."""
    review.ready().page.evaluate(STOPWATCH, ready)
    review.press(key)
    return review.page.evaluate("stopwatch")


def timed_strokes(review: ReviewPage) -> list[float]:
    """Milliseconds from lifting the pen to the saved and merged outline. Strokes are 200 screen pixels long."""
    times = []
    for number in range(STROKES):
        review.page.evaluate(STOPWATCH, READY)
        left, top = 200 + 37 * number, 200 + 23 * number
        review.drag([(left + 40 * step, top + 2 * step**2) for step in range(6)])
        times.append(review.page.evaluate("stopwatch"))
    return times


def on_epithelium(workspace: Workspace, image: Image) -> tuple[float, float]:
    """The middle of the chunk with the most outline in it."""
    mask = predicted_mask(workspace, find_prediction(workspace, image.id, current_model(workspace).content_hash))
    box = mask.chunk_box(max(mask.chunks, key=lambda key: len(mask.chunks[key]))).scaled(image.mask_downsample)
    return (box.left + box.right) / 2, (box.top + box.bottom) / 2


def slide(review: ReviewPage, workspace: Workspace, image: Image, busy_with: Image) -> None:
    print(f"{image.name}, {image.width:,} × {image.height:,}")
    review.idle()
    report("  opened from the image before it, all tiles and outlines", [timed_key(review, "p")])
    review.open(image.id)
    report("  opened by its address in a new page", [review.page.evaluate("performance.now()")])
    review.press("b")
    report("  stroke at overview", timed_strokes(review))
    review.ready().press(*["Control+z"] * (STROKES - 1))
    view = *on_epithelium(workspace, image), image.microns_per_pixel
    for motion in ("pan", "zoom"):
        review.show(*view)
        print(f"  {motion}, both outlines on: {review.viewer.evaluate(FLIGHT, motion == 'zoom'):.0f} fps")
    review.show(*view)
    report("  stroke at ×10", timed_strokes(review))
    review.press("e")
    job = queue_prediction(workspace, [busy_with.id], find_model(workspace, "epithnet-mc"))
    while jobs.get_job(workspace, job.id).progress == 0:
        time.sleep(0.1)
    report("  stroke at ×10 while a slide is segmented", timed_strokes(review))
    if jobs.get_job(workspace, job.id).state != jobs.State.RUNNING:
        raise RuntimeError("The job ended before the strokes did.")
    jobs.cancel(workspace, job.id)
    while jobs.get_job(workspace, job.id).state in jobs.ACTIVE:
        time.sleep(0.1)
    jobs.dismiss(workspace, job.id)
    review.press("Home")


def pictures(review: ReviewPage, images: list[Image]) -> None:
    # The next picture does not wait for the approval to be saved.
    shown = ".epith-viewer[data-tiles=ready][data-overlays=ready]"
    for label, key, pause_ms in (
        ("next picture", "n", 1000),
        ("approve and next", "Enter", 1000),
        ("next picture, as soon as keys count", "n", 0),
    ):
        times = []
        review.page.context.new_cdp_session(review.page).send("Network.clearBrowserCache")
        review.open(images[0].id)
        for _ in images[1:]:
            review.page.wait_for_timeout(pause_ms)
            times.append(timed_key(review, key, shown))
        report(label, times)
    review.ready().press("b")
    report("stroke", timed_strokes(review))


def report(label: str, milliseconds: list[float]) -> None:
    spread = f" (median of {len(milliseconds)}, slowest {max(milliseconds):.0f})" if len(milliseconds) > 1 else ""
    print(f"{label}: {statistics.median(milliseconds):.0f} ms{spread}", flush=True)


def main(folder: Path, parts: list[str]) -> None:
    with closing(Workspace.open(folder / "home")) as workspace:
        oesophagus, giant, *rest = fill(workspace)
        with Server(workspace.home) as server, sync_playwright() as playwright:
            page = server.sign_in(launch_chromium(playwright).new_page(viewport=LAPTOP))
            page.add_init_script(NOTE_INPUT)
            review = ReviewPage(page, server).open(rest[0].id)
            review.page.wait_for_timeout(4000)  # The workers load their model.
            if "pictures" in parts:
                pictures(review, rest)
            if "slides" in parts:
                review.open(rest[0].id)
                for image in (giant, oesophagus):
                    slide(review, workspace, image, busy_with=giant)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["slides", "pictures"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [options.only] if options.only else ["slides", "pictures"])
