"""What each shipped model is for, and how long it takes here."""

import streamlit as st

from epith_core.networks.shipped import PURPOSES
from epith_core.ui.context import workspace
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.model_speeds import queue_timing, seconds_per_cm2


def shipped_models_table() -> None:
    in_use = current_model(workspace()).name
    rows = [
        {
            "Comes with Epith": f"**{name}**" + " (in use)" * (name == in_use),
            "What it is for": purpose,
            "Time here for 1 cm² of tissue": _duration(seconds_per_cm2(workspace(), find_model(workspace(), name))),
        }
        for name, purpose in PURPOSES.items()
    ]
    st.table(rows, border="horizontal", hide_index=True)
    st.button(
        "Time them again",
        type="tertiary",
        icon=":material/timer:",
        help="The times come out too long if the computer was busy with other work.",
        on_click=queue_timing,
        args=(workspace(),),
    )


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ":gray[not timed yet]"
    amount, unit = (seconds, "s") if seconds < 90 else (seconds / 60, "min")
    return f"about {float(f'{amount:.2g}'):g} {unit}"
