"""The measures in the tables of results: their columns, headings and units, and how each comes from the figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epith_core.grading.grades import Grade, worst
from epith_core.grading.measurements import THIRDS
from epith_core.grading.table import UNITLESS
from epith_core.masks.labels import Label
from epith_core.workspace.results.figures import label_name


@dataclass(frozen=True)
class Unit:
    """Of a calibrated image, and then of pixels."""

    power: int
    """Of length."""
    suffix: str
    symbol: str
    factor: float
    """From microns."""
    pixel_suffix: str
    pixel_symbol: str
    pixel_factor: float = 1


_MM2, _UM2 = Unit(2, "mm2", "mm²", 1e-6, "px", "px"), Unit(2, "um2", "µm²", 1, "px2", "px")
_MM, _UM = Unit(1, "mm", "mm", 1e-3, "px", "px"), Unit(1, "um", "µm", 1, "px", "px")
_DENSITY = Unit(-2, "per_mm2", "per mm²", 1e6, "per_megapixel", "per megapixel", 1e6)


@dataclass(frozen=True)
class Measure:
    figure: str
    name: str
    """Its column, but for the unit."""
    heading: str
    unit: Unit | None = None
    whole: str | None = None
    """The figure of which it is a share."""


_OF_A_THIRD = [
    Measure("nuclei_per_px2", "nuclei", "Nuclei", _DENSITY),
    Measure("nucleus_area_px2", "nucleus_area", "Nucleus area", _UM2),
    Measure("nuclear_spacing_px", "nuclear_spacing", "Nuclear spacing", _UM),
    *(Measure(name, name, name.replace("_", " ").capitalize()) for name in UNITLESS),
]
_LABELS = {label_name(label): label or "Unlabelled" for label in (*Label, None)}
MEASURES = [
    Measure("tissue", "tissue_area", "Tissue area", _MM2),
    Measure("epithelium", "epithelium_area", "Epithelium area", _MM2),
    Measure("epithelium", "epithelium_share", "Epithelium, share of tissue", whole="tissue"),
    Measure("strip_length", "strip_length", "Strip length", _MM),
    Measure("thickness", "thickness", "Thickness", _UM),
    Measure("least_thickness", "least_thickness", "Least thickness", _UM),
    Measure("greatest_thickness", "greatest_thickness", "Greatest thickness", _UM),
    Measure("strips", "strips", "Strips"),
    Measure("segments", "segments", "Segments"),
    *(Measure(name, f"{name}_area", f"{label} area", _MM2) for name, label in _LABELS.items()),
    *(
        Measure(name, f"{name}_share", f"{label}, share of epithelium", whole="epithelium")
        for name, label in _LABELS.items()
    ),
    *(
        Measure(f"{third}_{each.figure}", f"{third}_{each.name}", f"{each.heading}, {third} third", each.unit)
        for third in THIRDS
        for each in _OF_A_THIRD
    ),
    Measure("region", "region_area", "Area looked at", _MM2),
    Measure("region", "region_share", "Share of the image looked at", whole="image"),
]
HEADINGS = {
    **{
        f"{each.name}_{each.unit.suffix}" if each.unit else each.name: each.heading
        + (f" ({each.unit.symbol})" if each.unit else "")
        for each in MEASURES
    },
    **{
        f"{each.name}_{each.unit.pixel_suffix}": f"{each.heading} ({each.unit.pixel_symbol})"
        for each in MEASURES
        if each.unit
    },
}
"""By column, in the tables' order."""
POWERS = {"image": 2, "reviewed": 2} | {each.figure: each.unit.power for each in MEASURES if each.unit}
SUMMARY_HEADINGS = {
    "cases": "Cases",
    "median": "Median",
    "lower_quartile": "Lower quartile",
    "upper_quartile": "Upper quartile",
    "mean": "Mean",
    "sd": "SD",
}
_SIGNIFICANT_DIGITS = 9


def measures_with_values(table: pd.DataFrame) -> list[str]:
    """The columns that are worth showing: not those of a label that nothing has."""
    has_value = table[list(HEADINGS)].gt(0).any()
    return [name for name in HEADINGS if has_value[name]]


def main_measures(table: pd.DataFrame) -> list[str]:
    """In microns, unless no row has those."""
    area, long, short = ("mm2", "mm", "um") if table.epithelium_area_mm2.notna().any() else ("px",) * 3
    main = [
        f"tissue_area_{area}",
        f"epithelium_area_{area}",
        "epithelium_share",
        f"strip_length_{long}",
        f"thickness_{short}",
    ]
    return main + [name for label in Label if table[name := f"{label_name(label)}_share"].gt(0).any()]


def measure_columns(figures: pd.DataFrame, is_calibrated: pd.Series, microns_per_pixel: pd.Series) -> pd.DataFrame:
    """`figures` are in microns by the working scale, which for pixels is undone again by `microns_per_pixel`."""
    known = {name: figures[name].to_numpy() for name in figures}
    calibrated, scale = np.where(is_calibrated, 1, np.nan), microns_per_pixel.to_numpy()
    columns = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for each in MEASURES:
            values = known[each.figure]
            if unit := each.unit:
                columns[f"{each.name}_{unit.suffix}"] = values * calibrated * unit.factor
                columns[f"{each.name}_{unit.pixel_suffix}"] = values / scale**unit.power * unit.pixel_factor
            else:
                columns[each.name] = values / known[each.whole] if each.whole else values
        # Where only the epithelium itself is known, it would be all of the tissue.
        is_only_outlined = (known["reviewed"] < known["image"]) & (known["region"] == known["epithelium"])
        columns["epithelium_share"][is_only_outlined] = np.nan
        # That nobody has graded any stretch does not mean that none is CIN3.
        is_ungraded = sum(known[grade.lower()] for grade in Grade) == 0
        for label in Label:
            is_unsaid = is_ungraded if worst([label]) else known["unlabelled"] == known["epithelium"]
            columns[f"{label_name(label)}_share"][is_unsaid] = np.nan
        table = np.column_stack([columns[name] for name in HEADINGS])
        steps = 10 ** (_SIGNIFICANT_DIGITS - np.ceil(np.log10(np.where(table > 0, table, 1)))).clip(0, 20)
    rounded = pd.DataFrame((table * steps).round() / steps, figures.index, list(HEADINGS))
    whole = [name for name in HEADINGS if name.endswith("area_px") or name in ("strips", "segments")]
    return rounded.assign(**{name: rounded[name].round().astype("Int64") for name in whole})
