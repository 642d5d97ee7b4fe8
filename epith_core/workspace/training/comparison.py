"""Two models on the same held-out cases."""

from dataclasses import dataclass

import pandas as pd

from epith_core.workspace.home import Workspace
from epith_core.workspace.metrics.over_cases import MIN_CASES, CaseMean, mean_over_cases
from epith_core.workspace.metrics.paired import on_shared_images
from epith_core.workspace.models import ModelEntry
from epith_core.workspace.report import metrics_table
from epith_core.workspace.training.splits import case_splits

NOTICEABLE_DICE = 0.005


@dataclass(frozen=True)
class Comparison:
    """Differences are the new model's Dice less the baseline's."""

    new: ModelEntry
    baseline: ModelEntry
    images: pd.DataFrame
    """`image_id`, `image`, `case`, `baseline`, `new`, `difference`, `favours_baseline`, `favours_new`; worst first."""
    marked_without_epithelium: pd.DataFrame
    """For images with no epithelium, where Dice says nothing: the share that `baseline` and `new` marked."""
    unpredicted: list[int]
    """Held-out images that one of the two has yet to predict."""

    @property
    def difference(self) -> CaseMean:
        return mean_over_cases(self.images, "difference")

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval

    @property
    def worse(self) -> pd.DataFrame:
        return self.images[self.images.difference < -NOTICEABLE_DICE]

    def verdict(self) -> list[str]:
        """In sentences, the conclusion first."""
        mean, interval, cases, count = self.difference
        if interval is None:
            lines = [
                f"Too few cases to judge: {cases} held out that neither model has seen, and {MIN_CASES} are "
                "needed. One case in five is held out, so approve images from more cases."
            ]
        else:
            low, high = interval
            lines = [
                f"{self.new.name} {self.difference.finding} {self.baseline.name}: the mean difference in Dice is "
                f"{mean:+.3f} (95% interval {low:+.3f} to {high:+.3f}, {cases} held-out cases)."
            ]
        if count:
            lines.append(
                f"Mean Dice over {count} images went from {self.images.baseline.mean():.3f} to "
                f"{self.images.new.mean():.3f}; {len(self.worse)} got worse."
            )
            lines.append(self._favour(self.baseline, self.images.favours_baseline))
            if self.images.favours_new.any():
                lines.append(self._favour(self.new, self.images.favours_new))
        if len(marked := self.marked_without_epithelium):
            lines.append(
                f"On images with no epithelium ({len(marked)}), the area marked went from "
                f"{marked.baseline.mean():.1%} to {marked.new.mean():.1%}."
            )
        return lines

    def _favour(self, model: ModelEntry, favoured: pd.Series) -> str:
        if not favoured.any():
            return f"None of this truth began as the prediction of {model.name}."
        rest = self.images.difference[~favoured]
        without = f" On the others, the mean difference is {rest.mean():+.3f}." if len(rest) else ""
        return (
            f"For {favoured.sum()} of the {len(favoured)} images the truth began as the prediction of {model.name}, "
            f"which favours it.{without}"
        )


def compare(workspace: Workspace, new: ModelEntry, baseline: ModelEntry) -> Comparison:
    """On the held-out images that neither has learned from, by the predictions made so far."""
    held_out = {image_id for image_id, split in case_splits(workspace).items() if split != "train"}
    table = metrics_table(workspace)
    table = table[table.image_id.isin(held_out)].set_index("image_id")
    ours, theirs = on_shared_images(*(table[table.model_sha256 == model.content_hash] for model in (new, baseline)))
    both = ours.index
    unseen = both[~(ours.trained_on_case | theirs.trained_on_case) & (ours.scored_area_px > 0)]
    ours, theirs = ours.loc[unseen], theirs.loc[unseen]
    empty = ours.truth_area_px == 0
    images = pd.DataFrame(
        {
            "image": ours.image,
            "case": ours.case,
            "baseline": theirs.dice,
            "new": ours.dice,
            "difference": ours.dice - theirs.dice,
            "favours_baseline": theirs.truth_from_prediction.astype(bool),
            "favours_new": ours.truth_from_prediction.astype(bool),
        }
    )
    marked = pd.DataFrame({"baseline": 1 - theirs.pixel_accuracy, "new": 1 - ours.pixel_accuracy})
    worst_first = images[~empty].sort_values("difference").reset_index()
    return Comparison(new, baseline, worst_first, marked[empty], sorted(held_out - set(both)))
