"""Times the app in Chromium on the workspaces of `benchmarks.commands`: `python -m benchmarks.screens FOLDER`."""

import argparse
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.commands import SIZES, print_table
from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Size
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import delete_image, image_ids
from tests.browser.review_page import READY
from tests.browser.server import LAPTOP, Server, launch_chromium

ROUNDS = 5
READING_SECONDS = 3
"""Before the first click. The app loads its other libraries and the model meanwhile."""
IDLE = "[data-testid=stApp][data-test-script-state=notRunning]"
# What must be drawn before a screen counts as shown.
SCREENS = {
    "Metrics": [".js-plotly-plot .box", "[data-testid=stDataFrame] canvas", IDLE],
    "Results": [".js-plotly-plot .scatterlayer .js-line", "[class*=st-key-results_every]", IDLE],
    "Models": ["[class*=st-key-baseline] input", IDLE],
    "Export": ["[data-testid=stHeading]", "[data-testid=stDownloadButton]", IDLE],
    "Review": [READY, "[data-details=current]", IDLE],
    "Images": ["img[src*=thumbnail]", IDLE],
}
NEW_OUTLINE_SHOWN = """name => {
  const picture = document.querySelector("img[src*=thumbnail]");
  const title = document.querySelector("[class*=st-key-open-]");
  return title?.innerText.includes(name) && /outlines=\\d+-None/.test(picture.src) && picture.complete;
}"""
THRESHOLD_SHOWN = """percent =>
  Math.round(100 * document.querySelector(".epith-viewer").viewer.current.shown.threshold) === percent"""


def wait_for(page: Page, *selectors: str) -> None:
    page.wait_for_function("all => all.every(each => document.querySelector(each))", arg=selectors, timeout=45_000)


def settle() -> None:
    """Until the server and its workers are idle, so that one step is not charged for the one before."""
    while psutil.cpu_percent(0.3) > 20:
        pass


class Stopwatch:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.seconds: dict[str, list[float]] = {}

    @contextmanager
    def timing(self, label: str, *drawn: str) -> Iterator[None]:
        settle()
        begun = time.perf_counter()
        yield
        wait_for(self.page, *drawn)
        self.seconds.setdefault(label, []).append(time.perf_counter() - begun)

    def go_to(self, screen: str) -> None:
        self.page.locator("[data-testid=stTopNavLink]", has_text=screen).dispatch_event("click")
        wait_for(self.page, *SCREENS[screen])

    def click(self, selector: str, text: str = "") -> None:
        self.page.locator(selector, has_text=text).first.dispatch_event("click")


def time_screens(watch: Stopwatch) -> None:
    for visit in range(ROUNDS + 1):
        for screen in SCREENS:
            with watch.timing(f"{screen}{'' if visit else ', first visit'}"):
                watch.go_to(screen)
            if screen == "Export" and visit:
                with watch.timing("Metrics CSV"):
                    with watch.page.expect_download() as pending:
                        watch.click("[data-testid=stDownloadButton] button")
                    pending.value.path()
    watch.go_to("Export")
    with watch.timing("Every mask as PNG, to its link", "a[download]"):
        watch.click("[data-testid=stBaseButton-primary]")
    watch.click("[class*=st-key-dismiss] button")


def time_review(watch: Stopwatch, ids: list[int]) -> None:
    """The panels beside the viewer, which `benchmarks.viewer` times. `ids` are the first images of the queue."""
    page = watch.page
    watch.go_to("Review")
    for step in range(1, ROUNDS + 1):
        with watch.timing("Threshold change", READY):
            page.get_by_role("slider", name="Threshold").press("ArrowRight")
            page.wait_for_function(THRESHOLD_SHOWN, arg=50 + step)
    for image_id in ids[1:]:
        page.mouse.click(500, 400)
        page.keyboard.press("n")
        wait_for(page, f"{READY}[data-image='{image_id}']", "[data-details=current]", IDLE)
        with watch.timing("Measure tab", "[class*=st-key-measure-click]", IDLE):
            watch.click(".st-key-review_tab button", "Measure")
        watch.click(".st-key-review_tab button", "Outline")
        wait_for(page, "[class*=st-key-threshold]", IDLE)


def time_workspace(page: Page, server: Server, started: float, uploads: list[Path]) -> dict[str, float]:
    watch = Stopwatch(page)
    page.goto(server.link)
    wait_for(page, *SCREENS["Images"])
    watch.seconds["Starting, to the first screen"] = [time.perf_counter() - started]
    time.sleep(READING_SECONDS)
    time_screens(watch)
    watch.go_to("Images")
    with closing(Workspace.open(server.home)) as workspace:
        known = set(image_ids(workspace))
        try:
            for path in uploads:
                with watch.timing("A 1-megapixel upload, to its outline"):
                    page.get_by_test_id("upload-files").set_input_files(path)
                    page.wait_for_function(NEW_OUTLINE_SHOWN, arg=path.name)
            time_review(watch, sorted(set(image_ids(workspace)) - known, reverse=True))
        finally:
            for image_id in set(image_ids(workspace)) - known:
                delete_image(workspace, image_id)
    return {label: statistics.median(seconds) for label, seconds in watch.seconds.items()}


def write_uploads(folder: Path) -> list[Path]:
    pictures = np.split(tissue_mosaic(Size(1000 * ROUNDS, 1000)), ROUNDS, axis=1)
    paths = [folder / f"upload-{number}.jpg" for number in range(ROUNDS)]
    for path, pixels in zip(paths, pictures, strict=True):
        cv2.imwrite(path, pixels[..., ::-1])
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    arguments = parser.parse_args()
    uploads, columns = write_uploads(arguments.folder), {}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for count in arguments.sizes:
            with browser.new_context(viewport=LAPTOP) as context:
                page, started = context.new_page(), time.perf_counter()
                with Server(arguments.folder.absolute() / f"workspace-{count}") as server:
                    columns[f"{count:,} images"] = time_workspace(page, server, started, uploads)
    print_table(columns)


if __name__ == "__main__":
    main()
