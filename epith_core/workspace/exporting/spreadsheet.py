"""CSV that opens cleanly in Excel, and in which users' text never becomes a formula."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = r"\s*[=+\-@＝＋－＠]|[\t\r]"


def csv_bytes(table: "pd.DataFrame") -> bytes:
    """With a byte-order mark, without which Excel garbles accents. Text that looks like a formula gets a leading '."""
    texts = table.select_dtypes(["str", "object"]).astype("str")
    guarded = {name: text.mask(text.str.match(_FORMULA_START), "'" + text) for name, text in texts.items()}
    return str(table.assign(**guarded).to_csv(index=False, lineterminator="\r\n")).encode("utf-8-sig")


def typed_text(cell: str) -> str:
    """What was typed, where `csv_bytes` may have guarded it."""
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA_START, cell[1:]) else cell
