"""The user's own columns in a DataFrame. They come last, after Epith's."""

from collections.abc import Sequence

import pandas as pd

from epith_core.workspace.images.own_columns import OwnColumns, are_numbers, column_names

_LAST_OF_EPITHS = ("image_id", "image_names")


def with_own_columns(table: pd.DataFrame, owns: Sequence[OwnColumns | None]) -> pd.DataFrame:
    """`owns` has an entry for each row. The values stay text."""
    columns = {
        name: pd.Series([own.get(heading) if own else None for own in owns], table.index, "str")
        for heading, name in column_names(owns, table.columns).items()
    }
    return pd.concat([table, pd.DataFrame(columns, table.index)], axis="columns")


def own_column_names(table: pd.DataFrame) -> list[str]:
    names = list(table.columns)
    return names[next(place for place, name in enumerate(names) if name in _LAST_OF_EPITHS) + 1 :]


def with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each own column that holds only numbers as numbers, for sorting and arithmetic."""
    table = table.copy(deep=False)
    for name in own_column_names(table):
        if are_numbers(table[name].dropna().unique()):
            table[name] = pd.to_numeric(table[name])
    return table
