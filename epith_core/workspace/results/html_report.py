"""The study as one HTML page that needs no other file."""

import base64
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from epith_core.errors import InputError
from epith_core.grading.grades import BY_SEVERITY
from epith_core.masks.files.classes import listed
from epith_core.store.images import NO_GRADE, ImageFilter
from epith_core.workspace.agreement.comparison import Comparison
from epith_core.workspace.agreement.figures import HOW_GRADES_COUNT, LABEL_DICE, Figures
from epith_core.workspace.agreement.statistics import METHOD, Estimate, in_words
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.own_columns import NOT_GIVEN, are_numbers, in_order
from epith_core.workspace.images.own_tables import own_column_names
from epith_core.workspace.metrics.over_cases import mean_over_cases
from epith_core.workspace.models import current_model
from epith_core.workspace.report import evidence, metrics_table
from epith_core.workspace.results.measures import HEADINGS, SUMMARY_HEADINGS, main_measures
from epith_core.workspace.results.methods import methods
from epith_core.workspace.results.plots import GRADE, MOST_NUMBERS_AS_GROUPS, Plot, usual_measure
from epith_core.workspace.results.tables import Results

TEMPLATE = Path(__file__).with_name("report.html")
MOST_VALUES_LISTED = 12
_AGREEMENTS = {
    "dice": "Dice of the outlines",
    "flattered_dice": "Dice, where it flatters the model",
    "kappa": "Cohen's kappa, four grades",
    "weighted_kappa": "Quadratic weighted kappa, four grades",
    "tier_kappa": "Cohen's kappa, three tiers",
    "tier_weighted_kappa": "Quadratic weighted kappa, three tiers",
    **{name: f"Dice of the stretches labelled {grade}" for grade, name in LABEL_DICE.items()},
}
_OF_THE_PANEL = {"fleiss_kappa": "Fleiss' kappa, four grades", "fleiss_tier_kappa": "Fleiss' kappa, three tiers"}
_SCORES = {"dice": "Dice", "jaccard": "Jaccard", "precision": "Precision", "recall": "Recall"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def report_html(
    workspace: Workspace,
    wanted: ImageFilter | None = None,
    *,
    measure: str | None = None,
    against: str = GRADE,
    with_names: bool = True,
) -> bytes:
    """Of what has been measured so far.

    Without names it names no case, file or reader. Of the user's columns, which might, it keeps only `against`.
    """
    from jinja2 import Environment, StrictUndefined

    results = Results(workspace, wanted, whole_cases=True)
    images, cases = results.images, results.cases
    measure, own = measure or usual_measure(cases), own_column_names(cases)
    if measure not in HEADINGS:
        raise InputError(f"There is no measure {measure}. Name a column of the cases' table, such as thickness_um.")
    if against not in (GRADE, *own, *HEADINGS):
        raise InputError(f"There is no column {against}. Choose a measure, or one of {listed([GRADE, *own], 30)}.")
    measures, grouping = list(dict.fromkeys([measure, *main_measures(cases)])), against
    plot = Plot.of(cases, measure, against)
    if plot.groups is None:
        grouping = GRADE
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(TEMPLATE.read_text("utf-8"))
    return page.render(
        today=date.today().isoformat(),
        chosen_by=_filter_in_words(wanted or ImageFilter(), with_names),
        images=len(images),
        cases=len(cases),
        gaps=images.incomplete.value_counts().to_dict(),
        cohort=_cohort(images, cases, [name for name in own if with_names or name == against]),
        plot=plot,
        picture=base64.b64encode(plot.picture("svg")).decode() if len(plot.points) else None,
        by_group=_by_group(cases, measures, grouping),
        agreement=None if workspace.is_blind else _agreement(workspace, wanted, with_names),
        agreement_note=f"{METHOD} {HOW_GRADES_COUNT}",
        model=current_model(workspace).name,
        scores=_scores(workspace, images),
        methods=methods(workspace, wanted, images),
        by_case=_by_case(cases, main_measures(cases)[:5]) if with_names else None,
    ).encode()


def _filter_in_words(wanted: ImageFilter, with_names: bool) -> str:
    if not (with_names or wanted.lets_all_through):
        return "a filter"
    parts = [f"“{wanted.search}”"] * bool(wanted.search) + [" or ".join(wanted.statuses), " or ".join(wanted.grades)]
    parts += [f"{heading} {' or '.join(values)}" for heading, values in wanted.own_values]
    return "; ".join(filter(None, parts))


def _cohort(images: pd.DataFrame, cases: pd.DataFrame, own: list[str]) -> Table:
    def counts(column: str, value: str, missing: str) -> list[str]:
        return [f"{(table[column].fillna(missing) == value).sum():,}" for table in (cases, images)]

    rows = []
    columns = [("Grade", GRADE, NO_GRADE), ("Rests on", "outline", "no outline")]
    for title, column, missing in columns + [(name, name, NOT_GIVEN) for name in own]:
        values = {*cases[column].dropna(), *images[column].dropna()}
        texts = list(map(str, BY_SEVERITY)) if column == GRADE else in_order(values)
        if len(texts) > MOST_NUMBERS_AS_GROUPS and are_numbers(texts):
            numbers = cases[column].astype(float)
            words = f"median {_figure(numbers.median())}, from {_figure(numbers.min())} to {_figure(numbers.max())}"
            rows.append([title, words, f"{numbers.count():,}", f"{images[column].count():,}"])
        elif len(texts) > MOST_VALUES_LISTED:
            rows.append([title, f"{len(texts):,} values", f"{cases[column].count():,}", f"{images[column].count():,}"])
        else:
            lines = [[value, *counts(column, value, missing)] for value in dict.fromkeys([*texts, missing])]
            rows += _headed(title, [line for line in lines if line[1:] != ["0", "0"]])
    return Table(["", "", "Cases", "Images"], rows)


def _by_group(cases: pd.DataFrame, measures: list[str], grouping: str) -> Table:
    plots, rows = [Plot.of(cases, measure, grouping) for measure in measures], []
    for plot in plots:
        assert plot.groups is not None
        groups = plot.groups[list(SUMMARY_HEADINGS)].itertuples()
        rows += _headed(plot.y_title, [[name, *map(_figure, figures)] for name, *figures in groups])
    return Table(["", plots[0].x_title, *SUMMARY_HEADINGS.values()], rows)


def _agreement(workspace: Workspace, wanted: ImageFilter | None, with_names: bool) -> Table:
    comparison = Comparison.of(workspace, wanted)
    if not with_names:
        comparison = replace(comparison, readers=[f"Reader {number + 1}" for number in range(len(comparison.readers))])
    rows = []
    if comparison.pairs:
        figures = Figures.of(comparison)
        for pair in (*figures.pairs, *figures.model_pairs):
            found = [[heading, in_words(pair.estimates.get(name, Estimate()))] for name, heading in _AGREEMENTS.items()]
            rows += _headed(f"{pair.first} and {pair.second}", [line for line in found if line[1]])
        found = [[heading, in_words(figures.of_panel[name])] for name, heading in _OF_THE_PANEL.items()]
        rows += _headed(", ".join(figures.panel), [line for line in found if line[1]])
    return Table(["Readers", "Measure", "Value (95% interval), images"], rows)


def _headed(title: str, lines: list[list[str]]) -> list[list[str]]:
    return [["" if place else title, *line] for place, line in enumerate(lines)]


def _scores(workspace: Workspace, images: pd.DataFrame) -> Table:
    table = metrics_table(workspace)
    table = table[(table.model_sha256 == current_model(workspace).content_hash) & table.image_id.isin(images.image_id)]
    rows = []
    for kind, group in table.groupby(evidence(table)):
        for column, heading in _SCORES.items():
            mean, interval, cases, count = mean_over_cases(group, column)
            reach = "–".join(f"{min(max(end, 0), 1):.3f}" for end in interval) if interval else "too few cases"
            rows += [[kind, heading, f"{mean:.3f}", reach, f"{cases:,}", f"{count:,}"]] * bool(cases)
    return Table(["Evidence", "Score", "Mean", "95% interval", "Cases", "Images"], rows)


def _by_case(cases: pd.DataFrame, measures: list[str]) -> Table:
    texts = cases.assign(case=cases.case.fillna(cases.image_names))[["case", GRADE, "outline", "region"]].fillna("")
    numbers = cases[measures].astype(float).map(_figure)
    header = ["Case", "Grade", "Rests on", "Region", *(HEADINGS[name] for name in measures)]
    return Table(header, pd.concat([texts, numbers], axis="columns").to_numpy().tolist())


def _figure(value: float) -> str:
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
