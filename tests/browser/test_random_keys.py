"""Random keys at random speeds, with slow and lost answers, reloads and a restart of the server.

The database must then hold just what the screen showed at each key. `EPITH_SEEDS=1-20` tries more seeds.
"""

import json
import os
import random
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from epith_core.grading.grades import Grade
from epith_core.scale import Scale
from epith_core.workspace.images.library import add_image, examine, get_image
from epith_core.workspace.readings.drafts import KEPT_APPROVALS
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import version_mask, versions
from tests.review.scenes import SURE, UNSURE, boxes, predicted_scene
from tests.samples import write_png

FIRST_SEED, _, LAST_SEED = os.environ.get("EPITH_SEEDS", "1").partition("-")
PICTURES, STEPS = 10, 100
SPOTS = [(x, y) for y in (130, 165) for x in range(30, 300, 25)]
ACTIONS = {"grade": 5, "Enter": 5, "dab": 5, "n": 2, "p": 3, "u": 2, "note": 1}
PAUSES_MS = (0, 0, 0, 15, 40, 120, 300, 300, 450)
WITNESS = Path(__file__).with_name("witness.js")
OUTCOME = "({ ...window.witnessed, tooSoon: !!document.querySelector('.ev-notice-too-soon') })"


@dataclass
class Expected:
    """What the reader has every reason to think is stored for one picture."""

    scene: object
    grades: list = field(default_factory=list)
    note: str = ""
    dabs: frozenset = frozenset()
    versions: list = field(default_factory=list)
    """Each is its dabs, and whether it was taken back."""
    can_take_back: list | None = None

    def approve(self):
        standing = [dabs for dabs, is_withdrawn in self.versions if not is_withdrawn]
        if standing[-1:] == [self.dabs]:
            return None
        self.can_take_back = [self.dabs, False]
        self.versions.append(self.can_take_back)
        return self.can_take_back


class Reader:
    def __init__(self, review, pictures, seed):
        self.review, self.page, self.pictures, self.random = review, review.page, pictures, random.Random(seed)
        self.approvals, self.stored, self.turned_away = [], 0, 0

    def act(self):
        action = self.random.choices(list(ACTIONS), list(ACTIONS.values()))[0]
        digit, spot = self.random.randrange(len(Grade)), self.random.randrange(len(SPOTS))
        self.page.wait_for_timeout(self.random.choice(PAUSES_MS))
        if action == "dab":
            self.dab(spot)
        elif action == "note":
            self.write(str(digit))
        elif action == "grade":
            picture, _ = self.storing(lambda: self.review.press(str(digit)))
            if picture and picture.grades[-1:] != [list(Grade)[digit]]:
                picture.grades.append(list(Grade)[digit])
        elif action == "Enter":
            picture, seen = self.storing(lambda: self.review.press("Enter"))
            if picture:
                assert set(seen["dabs"]) == picture.dabs
                self.approvals = [*self.approvals, (picture, picture.approve())][-KEPT_APPROVALS:]
        elif action == "u":
            self.take_back()
        elif action == "n" or not self.page.url.endswith(f"={self.pictures[0].scene.image.id}"):
            # The images before the first are other tests'.
            self.reaches_viewer(lambda: self.review.press(action))

    def take_back(self):
        """Only where that is possible, so that any question at the end is a fault."""
        picture, version = self.approvals[-1] if self.approvals else (None, None)
        if (
            picture
            and (version is None or version is picture.can_take_back)
            and self.reaches_viewer(lambda: self.review.press("u"))
        ):
            self.approvals.pop()
            if version:
                version[1], picture.can_take_back = True, None

    def dab(self, spot):
        frame = self.page.locator(".ev-picture").bounding_box()
        (x, y), scale = SPOTS[spot], frame["height"] / 240
        place = round(frame["x"] + frame["width"] / 2 + (x - 160) * scale), round(frame["y"] + y * scale)
        picture, _ = self.storing(lambda: self.page.mouse.click(*place))
        self.page.evaluate("new Promise(requestAnimationFrame)")
        if picture and spot not in picture.dabs:
            picture.dabs, picture.can_take_back = picture.dabs | {spot}, None

    def write(self, text):
        if not self.reaches_viewer(lambda: self.review.press("/")):
            return
        picture, _ = self.storing(lambda: self.page.keyboard.type(text))
        if picture:
            picture.note = self.review.note.input_value()
        self.review.press("Escape")

    def reaches_viewer(self, gesture):
        """None if Streamlit's word of the lost connection was in the way."""
        gesture()
        seen = self.page.evaluate(OUTCOME)
        if seen["isInDialog"]:
            self.review.press("Escape")
            return None
        return seen

    def storing(self, gesture):
        """The picture that was on screen, unless the screen said that nothing was stored."""
        seen = self.reaches_viewer(gesture)
        if seen is None or seen["tooSoon"]:
            self.turned_away += 1
            return None, seen
        self.stored += 1
        red, _, _, opacity = seen["colour"]
        picture = self.pictures[round((red - 20) / 16)]
        assert (opacity, seen["name"], seen["address"]) == (255, picture.scene.image.name, str(picture.scene.image.id))
        return picture, seen


def coloured_picture(workspace, number, seed):
    """Its red tells which it is."""
    pixels = np.full((240, 320, 3), (20 + 16 * number, 120, seed % 256), np.uint8)
    path = write_png(workspace.home.parent / "incoming" / "picture.png", pixels)
    candidate = examine(workspace, path, f"colour-{seed}-{number}.png", Scale(1.0))
    return predicted_scene(workspace, add_image(workspace, candidate, author="importer", batch="tests"))


def dabs_in(mask):
    pixels = mask.read() & 1
    assert pixels[boxes(SURE, UNSURE)].all()
    return {number for number, (x, y) in enumerate(SPOTS) if pixels[y, x]}


@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_the_database_holds_what_the_screen_showed_at_each_key(review, page, lab, seed):
    pictures = [Expected(coloured_picture(lab, number, seed)) for number in range(PICTURES)]
    page.add_init_script(f"({WITNESS.read_text()})({json.dumps({'seed': seed, 'spots': SPOTS, 'width': 320})})")
    reader = Reader(review, pictures, seed)

    def reload():
        page.reload()
        expect(review.note).to_be_visible()
        review.press("b")

    review.open(pictures[0].scene.image.id).press("b", "f")
    events = {25: reload, 45: review.server.stop, 62: review.server.start, 75: reload}
    for step in range(STEPS):
        events.get(step, lambda: None)()
        reader.act()
    review.ready()

    assert reader.stored > STEPS / 4 and reader.turned_away > 0
    assert review.question.all_inner_texts() == []
    for picture in pictures:
        image, history = get_image(lab, picture.scene.image.id), grade_history(lab, picture.scene.image.id)[::-1]
        given = [grade for grade, _ in groupby(entry.grade for entry in history) if grade]
        assert (given, history[-1].note if history else "") == (picture.grades, picture.note), image.name
        made = [[dabs_in(version_mask(lab, each.id)), each.withdrawn] for each in versions(lab, image.id)[::-1]]
        assert made == picture.versions, image.name
        assert dabs_in(picture.scene.outline()) == picture.dabs, image.name
        assert (image.truth_version_id is None) == all(withdrawn for _, withdrawn in made)
