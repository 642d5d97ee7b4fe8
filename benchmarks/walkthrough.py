"""Does the study of docs/walkthrough.md in Chromium, and takes its screenshots and the README's."""

import argparse
import io
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Literal, cast

from PIL import Image
from playwright.sync_api import Browser, Page, ViewportSize, expect, sync_playwright

from benchmarks.walkthrough_study import BIOPSIES, epithelium_of, largest_part, smoothed, trace, write_folder
from epith_core.training.folders import data_folder
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import all_images, get_image, image_names
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from tests.browser.review_page import ReviewPage
from tests.browser.server import LAPTOP, Server, launch_chromium
from tests.browser.widgets import choose

MANUAL = Path(__file__).parents[1] / "docs"
MOST_BYTES = 145_000
PATIENCE_MS = 120_000
CORRECTED, LABELLED, DISPUTED = "biopsy-11.jpg", "biopsy-02.jpg", "biopsy-01.jpg"
STRETCHES = {
    "Shift+N": [(20, 790), (330, 560)],
    "Shift+Q": [(330, 560), (700, 330)],
    "Shift+W": [(700, 330), (1270, 130)],
}
"""The key of each label, and the drag that gives it."""
KERATIN = [(1590, 915), (1500, 945), (1425, 1000), (1345, 1090), (1265, 1210), (1235, 1335), (1520, 1340), (1640, 1130)]
"""On the sample slide."""
HANDS = {"Reader A": (4.0, 0.6), "Reader B": (10.0, 0.45)}
"""The blur and the level with which each follows the epithelium."""


class Walkthrough:
    def __init__(self, browser: Browser, server: Server, workspace: Workspace, out: Path, *, dark: bool) -> None:
        self.browser, self.server, self.workspace, self.out = browser, server, workspace, out
        self.theme: Literal["dark", "light"] = "dark" if dark else "light"
        self.squamous = data_folder() / "squamous"
        self.page = self.arrive("Lead", "")
        self.review = ReviewPage(self.page, server)

    def arrive(self, name: str, screen: str) -> Page:
        """In a browser of that person's own."""
        page = self.browser.new_context(viewport=cast(ViewportSize, LAPTOP), color_scheme=self.theme).new_page()
        page.set_default_timeout(PATIENCE_MS)
        self.server.sign_in(page).goto(f"{self.server.url}/{screen}")
        expect(page.get_by_text("What is your name?").or_(page.get_by_text("Start with your H&E"))).to_be_visible()
        page.get_by_role("textbox", name="Reviewer").fill(name)
        page.keyboard.press("Enter")
        return page

    def id_of(self, name: str) -> int:
        return next(image_id for image_id, each in image_names(self.workspace).items() if each == name)

    def go_to(self, screen: str) -> None:
        self.page.get_by_role("link", name=screen, exact=True).click()

    def wait_for_jobs(self) -> None:
        expect(self.page.get_by_role("button", name="Cancel")).to_have_count(0, timeout=10 * PATIENCE_MS)

    def shoot(self, name: str, page: Page | None = None, *, kind: str = "webp") -> None:
        page = page or self.page
        page.mouse.move(LAPTOP["width"] / 2, 2)
        page.evaluate("document.activeElement.blur()")
        expect(page.locator("[data-test-script-state=running], [data-testid=stSkeleton]")).to_have_count(0)
        page.wait_for_timeout(1000)  # Tables are drawn on a canvas, with no sign of when they are done.
        save_small(page.screenshot(), self.out / f"{name}.{kind}")

    def cover(self) -> None:
        """The README's picture, which is of the sample slide."""
        self.page.get_by_test_id("upload-files").set_input_files(data_folder() / "slides" / "cmu-1-small-region.svs")
        expect(self.page.locator("img[src*=thumbnail]")).to_have_count(1)
        self.go_to("Review")
        expect(self.page.get_by_text("Outlined by compact")).to_be_visible()
        review = self.review.ready()
        review.show(1330, 1160, 0.62)
        review.press("e", *"[" * 4)
        with review.holding("Shift"):
            review.stroke(*KERATIN, (1640, 915), KERATIN[0])
        expect(self.page.get_by_text("Against your draft")).to_be_visible()
        review.ready().idle()
        self.shoot("review", kind="jpg")

    def bring_in(self, folder: Path) -> None:
        self.page.get_by_test_id("upload-files").set_input_files(write_folder(self.squamous, folder))
        expect(self.page.get_by_text("Nothing is stored yet.")).to_be_visible()
        expect(self.review.button("Import")).to_be_in_viewport(ratio=1)
        self.shoot("import")
        self.review.button("Import").click()
        expect(self.page.locator("img[src*=thumbnail]")).to_have_count(len(BIOPSIES))
        self.wait_for_jobs()

    def correct(self) -> None:
        review = self.review.open(image_id := self.id_of(CORRECTED))
        expect(self.page.get_by_text("Outlined by compact")).to_be_visible()
        prediction = find_prediction(self.workspace, image_id, current_model(self.workspace).content_hash)
        assert prediction is not None
        predicted = predicted_mask(self.workspace, prediction).read() > 0
        review.ready().press("b", *"[" * 4)
        trace(review, largest_part(smoothed(epithelium_of(self.squamous, CORRECTED) & ~predicted, 4, 0.5)))
        expect(self.page.get_by_text("Against your draft")).to_be_visible()
        review.ready().idle()
        self.shoot("correct")

    def label(self) -> None:
        review = self.review.open(self.id_of(LABELLED))
        for key, drag in STRETCHES.items():
            review.press(key)
            review.stroke(*drag)
            review.ready()
        expect(self.page.get_by_text("CIN2, by its worst label.")).to_be_visible()
        review.idle()
        self.shoot("label")

    def start_study(self) -> None:
        self.go_to("Readers")
        self.page.get_by_text("Independently", exact=True).click()
        for choice in ("Hide the model", "Hide file names", "Shuffle the order"):
            self.page.get_by_text(choice).click()
        self.review.button("Save").click()
        expect(self.page.get_by_text("Saved. The readers work independently")).to_be_visible()

    def read_blind(self, reader: str) -> None:
        review, names = ReviewPage(self.arrive(reader, "review"), self.server), image_names(self.workspace)
        review.ready().press("b", *"[" * 8)
        for done in range(len(BIOPSIES)):
            expect(review.page.get_by_text(f"have approved {done} of")).to_be_visible()
            name = names[int(review.ready().viewer.get_attribute("data-image"))]
            area = smoothed(epithelium_of(self.squamous, name), *HANDS[reader])
            dissents = (reader, name) == ("Reader B", DISPUTED)
            trace(review, largest_part(area) if dissents else area)
            review.press(BIOPSIES[name].grades[list(HANDS).index(reader)])
            if dissents:
                review.press("/")
                review.page.keyboard.type("Koilocytes? Loose fragment left out")
                review.press("Escape")
                review.ready().idle()
                self.shoot("blind", review.page)
            review.ready().press("Enter")
        expect(review.page.get_by_text(f"have approved {len(BIOPSIES)} of")).to_be_visible()
        review.page.context.close()

    def settle(self) -> None:
        page, review = self.page, self.review
        page.goto(f"{self.server.url}/agreement")
        expect(page.get_by_text("need a consensus")).to_be_visible()
        self.shoot("agreement")
        page.get_by_role("button", name="Accept the majority on").click()
        expect(review.button("Accept the majority on 0 images")).to_be_visible()
        review.open(self.id_of(DISPUTED), "&consensus=true").press("d")
        review.ready().idle()
        self.shoot("consensus")
        names = image_names(self.workspace)
        while disputed := [each.id for each in all_images(self.workspace) if each.disputed]:
            review.open(disputed[0], "&consensus=true").button("Start from Reader A").click()
            expect(page.locator(".ev-badge")).to_have_text("Draft")
            review.ready().press(BIOPSIES[names[disputed[0]]].grades[0], "Enter")
            review.until(lambda: not get_image(self.workspace, disputed[0]).disputed)

    def retrain(self, minutes: float) -> None:
        self.go_to("Models")
        self.page.get_by_role("spinbutton", name="Minutes").fill(f"{minutes:g}")
        self.review.button("Fine-tune accurate").click()
        expect(self.page.get_by_text("95% interval")).to_be_visible(timeout=minutes * 60_000 + 3 * PATIENCE_MS)
        self.review.button("Dismiss").first.click()
        self.page.mouse.wheel(0, 60)
        self.shoot("retrain")

    def report(self, folder: Path) -> None:
        page = self.page
        self.go_to("Results")
        expect(page.locator(".scatterlayer .point").first).to_be_visible()
        self.wait_for_jobs()
        choose(page, "Against", "HPV")
        expect(page.locator(".xtick")).to_have_text(["negative", "positive"])
        self.shoot("results")
        page.get_by_role("button", name="Report").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the report").click()
        download.value.save_as(folder / "epith-report.html")
        page.goto((folder / "epith-report.html").as_uri())
        page.get_by_role("heading", name="Results").evaluate("heading => heading.scrollIntoView()")
        self.shoot("report")


def save_small(png: bytes, path: Path) -> None:
    """At the best quality that keeps the repository light."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    path.parent.mkdir(parents=True, exist_ok=True)
    for quality in range(90, 0, -5):
        picture.save(path, quality=quality, method=6, optimize=True)
        if path.stat().st_size <= MOST_BYTES:
            break
    print(f"{path}: {path.stat().st_size // 1000} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="the folder for the screenshots, in place of the manual's")
    parser.add_argument("--dark", action="store_true", help="use the dark theme; needs --out")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the workspace and the report")
    parser.add_argument("--minutes", type=float, default=2, help="of retraining")
    options = parser.parse_args()
    if options.dark and not options.out:
        parser.error("--dark needs --out, as the manual's screenshots are light")
    expect.set_options(timeout=PATIENCE_MS)
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser, folder = launch_chromium(playwright), (options.keep or Path(temporary) / "study").resolve()
        folder.mkdir(parents=True)
        with Server(Path(temporary) / "sample") as server, closing(Workspace.open(server.home)) as workspace:
            sample = Walkthrough(browser, server, workspace, options.out or MANUAL, dark=options.dark)
            sample.cover()
            sample.page.context.close()
        with Server(folder / "workspace") as server, closing(Workspace.open(server.home)) as workspace:
            study = Walkthrough(browser, server, workspace, options.out or MANUAL / "walkthrough", dark=options.dark)
            study.bring_in(folder / "pictures")
            study.correct()
            study.label()
            study.start_study()
            for reader in HANDS:
                study.read_blind(reader)
            study.settle()
            study.retrain(options.minutes)
            study.report(folder)


if __name__ == "__main__":
    main()
