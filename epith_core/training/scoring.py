"""A model's score on samples, by the path that `epith segment` takes."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from epith_core.inference.predict import predict
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.metrics import Confusion, confusion
from epith_core.masks.settings import OutlineSettings
from epith_core.networks.card import Score
from epith_core.networks.model import Model
from epith_core.training.samples import Sample


def confusion_on(sample: Sample, model: Model) -> Confusion:
    return confusions_on(sample, model, [model.card.outline])[0]


def confusions_on(sample: Sample, model: Model, outlines: Iterable[OutlineSettings]) -> list[Confusion]:
    """One for each way of outlining, from one run of the network."""
    with sample.open_image() as image:
        probability = predict(image, model, sample.microns_per_pixel).probability
    grid = sample.mask.size, sample.mask_downsample, sample.microns_per_pixel
    return [confusion(outline_mask(probability, *grid, settings), sample.mask) for settings in outlines]


def values_of(metric: str, confusions: Iterable[Confusion]) -> list[float]:
    """For the pictures that have epithelium, where the metric is defined."""
    values = (each.scores()[metric] for each in confusions if each.tp + each.fn)
    return [value for value in values if value is not None]


def mean_of(metric: str, confusions: Iterable[Confusion]) -> float:
    return fmean(values_of(metric, confusions))


def card_scores(data: str, confusions: Sequence[Confusion]) -> tuple[Score, ...]:
    """Mean Jaccard and Dice for a model's card; none if no picture has epithelium."""
    values = {metric: values_of(metric, confusions) for metric in ("jaccard", "dice")}
    return tuple(Score(data, metric, fmean(each), len(each)) for metric, each in values.items() if each)


def shares_marked(confusions: Iterable[Confusion]) -> list[float]:
    """For the pictures that have no epithelium, the share of the known area that was marked all the same."""
    return [each.fp / (each.fp + each.tn) for each in confusions if each.tn + each.fp and not each.tp + each.fn]
