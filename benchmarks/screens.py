"""Times the app in Chromium on the workspaces of `benchmarks.commands`: `python -m benchmarks.screens FOLDER`."""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.commands import SIZES, print_table
from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Size
from epith_core.workspace.home import Workspace
from epith_core.workspace.library import delete_image, image_ids
from tests.browser.review_page import READY
from tests.browser.server import LAPTOP, Server, launch_chromium

ROUNDS = 5
IDLE = "[data-testid=stApp][data-test-script-state=notRunning]"
# What must be drawn before a screen counts as shown.
SCREENS = {
    "Metrics": [".js-plotly-plot .box", "[data-testid=stDataFrame] canvas", IDLE],
    "Models": ["[class*=st-key-baseline] input", IDLE],
    "Export": ["[data-testid=stHeading]", "[data-testid=stDownloadButton]", IDLE],
    "Review": [READY, IDLE],
    "Images": ["img[src*=thumbnail]", IDLE],
}
NEW_OUTLINE_SHOWN = """name => {
  const picture = document.querySelector("img[src*=thumbnail]");
  const title = document.querySelector("[class*=st-key-open-]");
  return title?.innerText.includes(name) && /outlines=\\d+-None/.test(picture.src) && picture.complete;
}"""


def wait_for(page: Page, *selectors: str) -> None:
    page.wait_for_function("all => all.every(each => document.querySelector(each))", arg=selectors)


def settle(server: Server) -> None:
    """Until the server and its workers are idle, so that one step is not charged for the one before."""
    processes = [server.process, *server.process.children()]
    while True:
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(0.3)
        if sum(sum(process.cpu_times()[:2]) for process in processes) - before < 0.05 and psutil.cpu_percent(0.1) < 50:
            return


def time_workspace(page: Page, server: Server, started: float, uploads: list[Path]) -> dict[str, float]:
    page.goto(server.url)
    wait_for(page, *SCREENS["Images"])
    times = {"Starting, to the first screen": [time.perf_counter() - started]}

    def timed(label: str, action: Callable[[], object], *selectors: str) -> None:
        settle(server)
        begun = time.perf_counter()
        action()
        wait_for(page, *selectors)
        times.setdefault(label, []).append(time.perf_counter() - begun)

    def go_to(screen: str) -> None:
        page.locator("[data-testid=stTopNavLink]", has_text=screen).dispatch_event("click")

    def download() -> None:
        with page.expect_download() as pending:
            page.locator("[data-testid=stDownloadButton] button").first.dispatch_event("click")
        pending.value.path()

    for visit in range(ROUNDS + 1):
        for screen, drawn in SCREENS.items():
            timed(f"{screen}{'' if visit else ', first visit'}", lambda screen=screen: go_to(screen), *drawn)
            if screen == "Export" and visit:
                timed("Metrics CSV", download)

    go_to("Review")
    wait_for(page, *SCREENS["Review"])
    for _ in range(ROUNDS):
        following = int(page.locator(".epith-viewer").get_attribute("data-image") or 0) + 1
        page.mouse.click(500, 400)
        page.keyboard.press("b")
        page.mouse.click(500, 400)
        timed("Approve and next", lambda: page.keyboard.press("Enter"), f"{READY}[data-image='{following}']")

    with closing(Workspace.open(server.home)) as workspace:
        known = set(image_ids(workspace))

        def upload(path: Path) -> None:
            page.get_by_test_id("upload-files").set_input_files(path)
            page.wait_for_function(NEW_OUTLINE_SHOWN, arg=path.name)

        go_to("Images")
        wait_for(page, *SCREENS["Images"])
        for path in uploads:
            timed("A 1-megapixel upload, to its outline", lambda path=path: upload(path))
        for image_id in set(image_ids(workspace)) - known:
            delete_image(workspace, image_id)
    return {label: statistics.median(seconds) for label, seconds in times.items()}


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
