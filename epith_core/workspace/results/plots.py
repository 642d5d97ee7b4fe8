"""A measure against the grade or another column, with a point for each case."""

import io
import threading
import warnings
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from epith_core.grading.grades import BY_SEVERITY
from epith_core.store.images import NO_GRADE
from epith_core.workspace.images.own_columns import NOT_GIVEN, are_numbers, in_order
from epith_core.workspace.results.measures import HEADINGS
from epith_core.workspace.results.tables import MIXED, PREDICTION, TRUTH

PictureKind = Literal["svg", "png"]
GRADE = "cin_grade"
COLOURS = {TRUTH: "#2b6cb8", PREDICTION: "#e0912f", MIXED: "#8d8d99"}
MOST_NUMBERS_AS_GROUPS = 6
"""A column with no more different numbers, such as HPV types, is one of groups."""
MEDIAN_REACH = 0.3
_JITTER, _DOTS_AN_INCH, _MOST_GROUPS_NAMED = 0.2, 300, 40
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9, "axes.formatter.useoffset": False}
_drawing = threading.Lock()
"""Matplotlib's settings belong to the whole process."""


@dataclass(frozen=True)
class Plot:
    points: pd.DataFrame
    """`x`, `y`, `name` and `outline` of each case that has both values, by the id of its worst image."""
    groups: pd.DataFrame | None
    """`cases`, `median`, the quartiles, `mean` and `sd` of the groups at x = 0, 1 and so on. None if x is a number."""
    x_title: str
    y_title: str
    left_out: int

    @classmethod
    def of(cls, cases: pd.DataFrame, measure: str, against: str) -> Self:
        points = pd.DataFrame(
            {"y": cases[measure].astype(float), "name": cases.case.fillna(cases.image_names), "outline": cases.outline}
        )
        values, groups = cases[against], None
        texts = [] if against in HEADINGS else values.dropna().unique().tolist()
        if against in HEADINGS or (len(texts) > MOST_NUMBERS_AS_GROUPS and are_numbers(texts)):
            points = points.assign(x=values.astype(float)).dropna(subset=["x", "y"])
        else:
            order, missing = (
                (list(map(str, BY_SEVERITY)), NO_GRADE) if against == GRADE else (in_order(texts), NOT_GIVEN)
            )
            points = points.dropna(subset="y")
            names = pd.Categorical(values[points.index].fillna(missing), list(dict.fromkeys([*order, missing])))
            names = names.remove_unused_categories()
            points["x"] = names.codes + np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(points))
            groups = _summary(points.y, names)
        x_title = "Grade" if against == GRADE else HEADINGS.get(against, against)
        return cls(points, groups, x_title, HEADINGS[measure], len(cases) - len(points))

    def picture(self, kind: PictureKind) -> bytes:
        """For print. An SVG's text stays text."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with _drawing, rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            figure = Figure((5.5, 3.6), _DOTS_AN_INCH, layout="constrained")
            axes = figure.add_subplot(xlabel=self.x_title, ylabel=self.y_title)
            axes.spines[["top", "right"]].set_visible(False)
            for outline, points in self.points.groupby("outline"):
                axes.scatter(
                    points.x, points.y, 16, COLOURS[outline], alpha=0.8, linewidths=0, label=outline.capitalize()
                )
            if self.groups is not None and len(self.groups):
                places, step = np.arange(len(self.groups)), len(self.groups) // _MOST_GROUPS_NAMED + 1
                axes.hlines(
                    self.groups["median"], places - MEDIAN_REACH, places + MEDIAN_REACH, "0.3", zorder=0, label="Median"
                )
                names = [f"{name}\nn = {count:,}" for name, count in self.groups["cases"].items()]
                axes.set_xticks(places[::step], names[::step], rotation=90 * (len(places) > 8))
                axes.set_xlim(-0.6, len(places) - 0.4)
            if len(self.points):
                figure.legend(loc="outside upper center", ncols=4, frameon=False)
            file = io.BytesIO()
            figure.savefig(file, format=kind, metadata={"Date": None} if kind == "svg" else None)
        return file.getvalue()


def usual_measure(cases: pd.DataFrame) -> str:
    choices = "thickness_um", "epithelium_area_mm2", "thickness_px", "epithelium_area_px", "tissue_area_px"
    return next((name for name in choices if cases[name].gt(0).any()), choices[0])


def _summary(values: pd.Series, names: pd.Categorical) -> pd.DataFrame:
    groups = values.groupby(names)
    return pd.DataFrame(
        {
            "cases": groups.size(),
            "median": groups.median(),
            "lower_quartile": groups.quantile(0.25),
            "upper_quartile": groups.quantile(0.75),
            "mean": groups.mean(),
            "sd": groups.std(),
        }
    )
