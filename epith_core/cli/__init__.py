"""The `epith` command. Its modules import only click until a command runs, so that `--help` is instant."""

import signal
import sys

import click

from epith_core.cli import (
    backup,
    crops,
    delete,
    exporting,
    grading,
    importing,
    models,
    predict,
    readers,
    results,
    score,
    segment,
    serve,
    train,
)
from epith_core.errors import EpithError
from epith_core.terminal import print_any_text


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="epith")
def epith() -> None:
    """Outline, correct and grade epithelium in H&E images and whole slides.

    Commands that store anything use the workspace folder that EPITH_HOME names, by default in your user data folder.
    """


for _command in (
    serve.serve,
    segment.segment,
    score.score,
    importing.import_,
    predict.predict,
    exporting.export,
    train.train,
    grading.measure,
    grading.train_grader,
    models.models,
    readers.study,
    delete.delete,
    backup.backup,
    backup.restore,
):
    epith.add_command(_command)
for _command in (
    grading.measurements,
    crops.tiles,
    crops.segments,
    readers.agreement,
    results.images,
    results.cases,
    results.report,
):
    exporting.export.add_command(_command)


def main() -> None:
    print_any_text()
    # As an exception, a request to stop lets unfinished files be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        epith()
    except (EpithError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        sys.exit(f"Error: something unexpected stopped Epith: {error!r}")
