"""Loading what later screens need, while the user looks at the first."""

import gc
import importlib
import threading

from epith_core.workspace.worker import HEAD_START_SECONDS

MODULES = (
    "epith_core.ui.review.screen",
    "epith_core.ui.metrics.summary",
    "epith_core.ui.models.model_view",
    "epith_core.ui.grading.panel",
    "epith_core.grading.pipeline",
)


def preload_soon() -> None:
    timer = threading.Timer(HEAD_START_SECONDS, _preload)
    timer.daemon = True
    timer.start()


def _preload() -> None:
    for name in MODULES:
        importlib.import_module(name)
    # The libraries' objects live for good, and each full collection would hold up every request to visit them.
    gc.freeze()
