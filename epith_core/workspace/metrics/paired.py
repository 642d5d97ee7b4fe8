"""Two models' scores side by side, on just the images that both were scored on."""

from dataclasses import dataclass

import pandas as pd

from epith_core.workspace.metrics.over_cases import CaseMean, mean_over_cases
from epith_core.workspace.report import FROM_PREDICTION, INDEPENDENT, TRAINED_ON

_LEAST_FLATTERED_FIRST = (INDEPENDENT, FROM_PREDICTION, TRAINED_ON)


def on_shared_images(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each is one model's rows of the metrics table, indexed by `image_id`."""
    both = first.index.intersection(second.index)
    # One of the two may have run before the image's scale was estimated.
    both = both[first.working_microns_per_pixel[both] == second.working_microns_per_pixel[both]]
    return first.loc[both], second.loc[both]


@dataclass(frozen=True)
class Pairing:
    first: pd.DataFrame
    second: pd.DataFrame
    """Both have the same images, each with the same `evidence`: what flatters either model counts for both."""
    unshared: list[int]
    """The images that have a score of only one."""

    @classmethod
    def of(cls, scored: pd.DataFrame, first_model: str, second_model: str, metric: str) -> Pairing:
        """`scored` is the metrics table's rows that have a score, with their `evidence`."""
        own = [scored[scored.model == model].set_index("image_id") for model in (first_model, second_model)]
        first, second = on_shared_images(*own)
        unshared = own[0].index.union(own[1].index).difference(first.index).tolist()
        is_worse = second.evidence.map(_LEAST_FLATTERED_FIRST.index) > first.evidence.map(_LEAST_FLATTERED_FIRST.index)
        evidence, is_defined = (
            first.evidence.mask(is_worse, second.evidence),
            first[metric].notna() & second[metric].notna(),
        )
        first, second = (rows.assign(evidence=evidence)[is_defined].reset_index() for rows in (first, second))
        return cls(first, second, unshared)

    def differences(self, metric: str) -> dict[str, CaseMean]:
        """The first model's score less the second's, for each kind of evidence that there is."""
        rows = self.first.assign(difference=self.first[metric] - self.second[metric])
        groups = {evidence: rows[rows.evidence == evidence] for evidence in _LEAST_FLATTERED_FIRST}
        return {evidence: mean_over_cases(group, "difference") for evidence, group in groups.items() if len(group)}
