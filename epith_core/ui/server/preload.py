"""Loading what the screens need while the browser starts, and while the user looks at the first one."""

import gc
import importlib
import threading
import time

from epith_core.workspace.jobs.worker import HEAD_START_SECONDS

FIRST_SCREEN = ("streamlit.emojis", "pandas")
"""Streamlit imports these in the middle of its first run."""
LATER_SCREENS = (
    "epith_core.ui.review.screen",
    "epith_core.ui.metrics.summary",
    "epith_core.ui.results.screen",
    "epith_core.ui.models.model_view",
    "epith_core.ui.grading.panel",
    "epith_core.grading.pipeline",
    "epith_core.ui.readers.disputes_view",
    "statsmodels.stats.inter_rater",
)


def preload_in_background() -> None:
    threading.Thread(target=_preload, daemon=True).start()


def _preload() -> None:
    _import(FIRST_SCREEN)
    time.sleep(HEAD_START_SECONDS)
    _import(LATER_SCREENS)


def _import(names: tuple[str, ...]) -> None:
    for name in names:
        # What is loaded lives for good, and each full collection would hold up every request to visit it.
        gc.freeze()
        importlib.import_module(name)
