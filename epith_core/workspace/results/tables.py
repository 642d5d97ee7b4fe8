"""The tables of results, by image and by case. They hold what has been measured so far."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd

from epith_core.grading.grades import BY_SEVERITY
from epith_core.store.images import ImageFilter
from epith_core.store.own_columns import OWN_COLUMNS_TEXT, parsed
from epith_core.store.tables import Image, OutlineFigures, StoredPrediction, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.own_columns import OwnColumns, in_order
from epith_core.workspace.images.own_tables import with_own_columns
from epith_core.workspace.metrics.over_cases import case_numbers
from epith_core.workspace.results.figures import AREAS, COUNTS, FIGURES, MEANS
from epith_core.workspace.results.measures import POWERS, measure_columns
from epith_core.workspace.results.measuring import with_figures

TRUTH, PREDICTION, MIXED = "approved truth", "prediction", "truth and prediction"
_UNMEASURED = np.full(len(FIGURES), np.nan, "<f8").tobytes()
_SEVERITY = {grade.value: rank for rank, grade in enumerate(BY_SEVERITY)}
_COLUMNS = [
    (Image.id.label("image_id"), "int64"),
    (Image.name.label("image"), "str"),
    (Image.case.label("case"), "str"),
    (Image.grade.label("cin_grade"), "str"),
    (Version.number.label("truth_version"), "Int64"),
    (StoredPrediction.model_name.label("model"), "str"),
    (Image.microns_per_pixel, "float64"),
    (Image.working_microns_per_pixel, "float64"),
    (Image.scale_origin, "str"),
    (OWN_COLUMNS_TEXT, "object"),
    (OutlineFigures.figures, "object"),
]


class Results:
    """For a table of cases, take `whole_cases`: a filter then chooses cases, and leaves none of their images out."""

    def __init__(self, workspace: Workspace, wanted: ImageFilter | None = None, *, whole_cases: bool = False) -> None:
        query = with_figures(workspace, [column for column, _ in _COLUMNS], wanted, whole_cases=whole_cases)
        with workspace.database.read() as session:
            result = session.connection().execute(query)
            names, rows = list(result.keys()), result.all()
        kinds = dict(zip(names, (kind for _, kind in _COLUMNS), strict=True))
        images = self._images = pd.DataFrame(rows, columns=names, dtype=object).astype(kinds)
        images["own_columns"] = pd.Series(list(map(parsed, images.own_columns.tolist())), dtype=object)
        images["model"] = images.model.where(images.truth_version.isna())
        images["outline"] = _first_of({TRUTH: images.truth_version.notna(), PREDICTION: images.model.notna()})
        self._is_unmeasured = images.outline.notna() & images.figures.isna()
        values = np.frombuffer(b"".join(each or _UNMEASURED for each in images.figures), "<f8")
        powers = [POWERS.get(name, 0) for name in FIGURES]
        to_microns = images.working_microns_per_pixel.to_numpy()[:, None] ** powers
        self._figures = pd.DataFrame(values.reshape(-1, len(FIGURES)) * to_microns, columns=FIGURES)

    @property
    def unmeasured_ids(self) -> list[int]:
        """The images that have an outline, but no figures yet."""
        return list(self._images.image_id[self._is_unmeasured])

    @property
    def without_outline(self) -> int:
        return int(self._images.outline.isna().sum())

    @cached_property
    def images(self) -> pd.DataFrame:
        images = self._images
        parts = [
            images[["image", "case", "cin_grade", "outline", "truth_version", "model"]],
            pd.DataFrame({"region": _regions(self._figures), "incomplete": _first_of(self._gaps)}),
            measure_columns(self._figures, images.microns_per_pixel.notna(), images.working_microns_per_pixel),
            images[["microns_per_pixel", "working_microns_per_pixel", "scale_origin", "image_id"]],
        ]
        return with_own_columns(pd.concat(parts, axis="columns"), images.own_columns.tolist())

    @cached_property
    def cases(self) -> pd.DataFrame:
        """An image with no case is a case of its own. The index is the id of each case's image of the worst grade."""
        images, keys = self._images, case_numbers(self._images)
        groups, figures = images.groupby(keys), self._case_figures(keys)
        counts, gaps = groups.size(), pd.DataFrame(self._gaps).groupby(keys).sum()
        worst = images.loc[images.cin_grade.map(_SEVERITY).fillna(-1).groupby(keys).idxmax()].set_axis(counts.index)
        outlines, scales = groups.outline, groups.working_microns_per_pixel
        names, owns = _names_and_own_columns(images, keys)
        described = {
            "case": worst.case,
            "cin_grade": worst.cin_grade,
            "images": counts,
            "outline": outlines.first().mask(outlines.nunique() > 1, MIXED),
            "model": groups.model.first(),
            "region": _regions(figures),
            "incomplete": _gaps_in_words(gaps, counts),
        }
        is_calibrated = groups.microns_per_pixel.count() == counts
        # Pixels of different sizes cannot be added up.
        measures = measure_columns(figures, is_calibrated, scales.first().where(scales.min() == scales.max()))
        table = pd.concat([pd.DataFrame(described), measures], axis="columns")
        table["image_names"] = pd.Series(names, table.index, "str")
        return with_own_columns(table, owns).set_axis(worst.image_id.to_numpy())

    @property
    def _gaps(self) -> dict[str, pd.Series]:
        return {
            "not outlined": self._images.outline.isna(),
            "not measured": self._is_unmeasured,
            "not calibrated": self._images.microns_per_pixel.isna(),
        }

    def _case_figures(self, keys: np.ndarray) -> pd.DataFrame:
        """Empty for a case that has an image without figures."""
        figures = self._figures
        groups, lengths = figures.groupby(keys), figures.strip_length
        weights = figures[MEANS].notna().mul(lengths, axis="index").groupby(keys).sum()
        parts = [
            groups[[*AREAS, *COUNTS]].sum(),
            groups.strip_length.sum(),
            groups.least_thickness.min(),
            groups.greatest_thickness.max(),
            figures[MEANS].mul(lengths, axis="index").groupby(keys).sum() / weights,
        ]
        table = pd.concat(parts, axis="columns")
        table.loc[(table.segments == 0) & (table.epithelium > 0), "strip_length"] = np.nan
        table.loc[groups.image.count() < groups.size()] = np.nan
        return table


def _first_of(conditions: dict[str, pd.Series]) -> pd.Series:
    """For each row, the first text whose condition holds."""
    flags = list(conditions.values())
    places = np.select([each.to_numpy(bool) for each in flags], range(len(flags)), len(flags))
    return pd.Series(pd.array([*conditions, None], "str").take(places), flags[0].index)


def _regions(figures: pd.DataFrame) -> pd.Series:
    is_partly_reviewed = figures.reviewed < figures.image
    return _first_of(
        {
            "outlined areas only": is_partly_reviewed & (figures.region == figures.epithelium),
            "reviewed regions": is_partly_reviewed,
            "all but ignored areas": figures.region < figures.image,
            "whole": figures.region.notna(),
        }
    )


def _gaps_in_words(gaps: pd.DataFrame, counts: pd.Series) -> pd.Series:
    whats = list(gaps.columns)
    lines = [
        "; ".join(
            f"{count} of {total} images {what}" if total > 1 else what
            for what, count in zip(whats, row, strict=True)
            if count
        )
        or None
        for row, total in zip(gaps.to_numpy().tolist(), counts.tolist(), strict=True)
    ]
    return pd.Series(lines, counts.index, "str")


def _names_and_own_columns(images: pd.DataFrame, keys: np.ndarray) -> tuple[list[str], list[OwnColumns]]:
    """For each case. Where its images have different values in a column, it has them all."""
    names: dict[int, list[str]] = defaultdict(list)
    values: dict[int, dict[str, set[str]]] = defaultdict(dict)
    for key, name, own in zip(keys.tolist(), images.image.tolist(), images.own_columns.tolist(), strict=True):
        names[key].append(name)
        for heading, text in own.items():
            values[key].setdefault(heading, set()).add(text)
    owns: list[OwnColumns] = [
        {heading: "; ".join(in_order(texts) if len(texts) > 1 else texts) for heading, texts in values[key].items()}
        for key in names
    ]
    return ["; ".join(each) for each in names.values()], owns
