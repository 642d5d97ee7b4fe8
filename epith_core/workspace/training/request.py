"""What to train, and on what. Nothing here needs torch."""

import math
from dataclasses import dataclass, replace

from sqlalchemy import select

from epith_core.errors import InputError
from epith_core.store.tables import Image, Version
from epith_core.training.recipes import RECIPES, Recipe, fine_tune_recipe
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import ModelEntry, find_model
from epith_core.workspace.training.splits import case_key, case_splits

DEFAULT_MINUTES = 5.0
MAX_SEED = 2**31


@dataclass(frozen=True)
class TrainingRequest:
    """With a `recipe`, a new network is trained; without, `baseline` is fine-tuned. None keeps the recipe's setting."""

    name: str
    baseline: str
    """The model that the new one is compared with."""
    recipe: str | None = None
    minutes: float = DEFAULT_MINUTES
    seed: int = 0
    loss: str | None = None
    colour_spaces: list[str] | None = None
    learning_rate: float | None = None
    microns_per_pixel: float | None = None
    min_darkness: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.minutes < math.inf:
            raise InputError(f"Training needs a number of minutes above zero, not {self.minutes:g}.")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"The seed must be from 0 to {MAX_SEED:,}, not {self.seed}.")
        if not 0 <= (self.min_darkness or 0) <= 1:
            raise InputError(f"The least darkness must be from 0 to 1, not {self.min_darkness:g}.")
        if self.recipe is not None and self.recipe not in RECIPES:
            raise InputError(f"There is no recipe named {self.recipe}. The recipes are: {', '.join(RECIPES)}.")
        if self.colour_spaces and self.recipe is None:
            raise InputError("Fine-tuning keeps the model's colour space. Choose a recipe to train in another.")

    def parent(self, workspace: Workspace) -> ModelEntry | None:
        return None if self.recipe else find_model(workspace, self.baseline)

    def full_recipe(self, workspace: Workspace, image_count: int) -> Recipe:
        baseline = find_model(workspace, self.baseline).card
        recipe = RECIPES[self.recipe] if self.recipe else fine_tune_recipe(baseline, image_count)
        return replace(
            recipe,
            loss=self.loss or recipe.loss,
            colour_spaces=tuple(self.colour_spaces or recipe.colour_spaces),
            learning_rate=recipe.learning_rate if self.learning_rate is None else self.learning_rate,
            microns_per_pixel=recipe.microns_per_pixel if self.microns_per_pixel is None else self.microns_per_pixel,
            min_darkness=recipe.min_darkness if self.min_darkness is None else self.min_darkness,
        )


@dataclass(frozen=True)
class TrainingData:
    """The ids of the truth versions in each split, fixed when training is asked for so that it can be resumed."""

    train: list[int]
    validation: list[int]
    test: list[int]
    training_cases: int
    held_out_cases: int
    without_case: int

    @property
    def held_out(self) -> list[int]:
        """Training chooses nothing by the validation cases, so they can judge it too."""
        return self.validation + self.test

    def describe(self) -> str:
        lone = f" Images with no case, which each count as one: {self.without_case:,}." if self.without_case else ""
        return (
            f"Approved images to learn from: {len(self.train):,} (cases: {self.training_cases:,}). "
            f"Held out to judge by: {len(self.held_out):,} (cases: {self.held_out_cases:,}).{lone}"
        )


def training_data(workspace: Workspace) -> TrainingData:
    splits = case_splits(workspace)
    query = select(Image.id, Image.case, Image.content_hash, Version.id).join(
        Version, Version.id == Image.truth_version_id
    )
    with workspace.database.read() as session:
        rows = session.execute(query.where(Version.known_pixels > 0).order_by(Image.id)).all()
    versions: dict[str, list[int]] = {"train": [], "validation": [], "test": []}
    cases: dict[bool, set[str]] = {True: set(), False: set()}
    for image_id, case, content_hash, version_id in rows:
        if image_id in splits:
            versions[splits[image_id]].append(version_id)
            cases[splits[image_id] == "train"].add(case_key(case, content_hash))
    without_case = sum(row.case is None for row in rows)
    return TrainingData(
        **versions, training_cases=len(cases[True]), held_out_cases=len(cases[False]), without_case=without_case
    )
