"""Times the Agreement screen with 2,000 pictures and three readers: `python -m benchmarks.readers FOLDER`.

The workspace is made in FOLDER on the first run, of 40 synthetic pictures with random readings, and copies of them.
"""

import argparse
import statistics
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright
from sqlalchemy import RowMapping, insert, select

from benchmarks.screens import IDLE, READING_SECONDS, wait_for
from epith_core.grading.grades import Grade
from epith_core.masks.raster import Raster
from epith_core.store.tables import Table
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import describe_image, image_ids
from epith_core.workspace.readings.study import Study, readings_of, save_study
from tests.browser.server import LAPTOP, Server, launch_chromium
from tests.review.scenes import picture_scene

READERS = ("Reader A", "Reader B", "Reader C")
GRADES = (Grade.NORMAL, Grade.CIN1, Grade.CIN2, Grade.CIN3)
ROUNDS, DISTINCT = 5, 40
DRAWN = {
    "Agreement": ["[data-testid=stTable]", "[data-testid=stDataFrame] canvas", IDLE],
    "Readers": [".st-key-study-save", IDLE],
}


def fill(workspace: Workspace, count: int) -> None:
    random = np.random.default_rng(0)
    save_study(workspace, Study(independent=True, leads=("Lead",)))
    for number in range(count):
        image = picture_scene(workspace, mpp=1.0, case=f"case {number // 2}").image
        true_grade = random.integers(4)
        for reader in READERS:
            mask = cv2.circle(np.zeros(image.size.box.shape, np.uint8), (90, 80), int(random.integers(40, 50)), 1, -1)
            grade = GRADES[np.clip(true_grade + round(random.normal(0, 0.5)), 0, 3)]
            seen = readings_of(workspace, reader)
            describe_image(seen, image.id, author=reader, grade=grade, truth=Raster.from_array(mask))


def multiply(workspace: Workspace, times: int) -> None:
    """Copies of every row about an image, each under new ids and a new case."""
    with workspace.database.write() as session:
        for name in ("images", "rasters", "chunks", "predictions", "versions", "grades", "readings", "overlaps"):
            table = Table.metadata.tables[name]
            rows = session.execute(select(table)).mappings().all()
            session.execute(insert(table), [_copy(row, number) for number in range(1, times) for row in rows])


def _copy(row: RowMapping, number: int) -> dict[str, object]:
    ids = {key: value + 10_000 * number for key, value in row.items() if value and key.split("_")[-1] == "id"}
    return {**row, **ids, **{key: f"{number}-{row[key]}" for key in ("content_hash", "case_name") if key in row}}


def time_visits(server: Server) -> list[tuple[float, float]]:
    """The seconds from each click to the whole screen, and the server's processor time meanwhile."""
    visits = []
    with sync_playwright() as playwright:
        page = server.sign_in(launch_chromium(playwright).new_page(viewport=LAPTOP))
        page.add_init_script("sessionStorage['epith-reviewer'] = 'Lead'")
        page.goto(f"{server.url}/readers", timeout=120_000)
        wait_for(page, *DRAWN["Readers"])
        time.sleep(3 * READING_SECONDS)
        for screen in [*DRAWN] * (ROUNDS + 1):
            begun, spent = time.perf_counter(), sum(server.process.cpu_times()[:2])
            page.locator("[data-testid=stTopNavLink]", has_text=screen).dispatch_event("click")
            wait_for(page, *DRAWN[screen])
            if screen == "Agreement":
                visits.append((time.perf_counter() - begun, sum(server.process.cpu_times()[:2]) - spent))
    return visits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=2000)
    arguments = parser.parse_args()
    home = arguments.folder.absolute() / f"readers-{arguments.images}"
    with closing(Workspace.open(home)) as workspace, workspace.database.write_ahead_log():
        if not image_ids(workspace):
            fill(workspace, DISTINCT)
            multiply(workspace, arguments.images // DISTINCT)
        count = len(image_ids(workspace))
    with Server(home) as server:
        first, *later = time_visits(server)
    median = [statistics.median(each) for each in zip(*later, strict=True)]
    for label, (seconds, spent) in (("First visit", first), (f"Median of the next {ROUNDS}", median)):
        print(f"{label}, {count:,} images: {seconds:.2f} s, with {spent:.2f} s of the server's processor time")


if __name__ == "__main__":
    main()
