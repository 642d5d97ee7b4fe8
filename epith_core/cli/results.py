"""`epith export images`, `cases` and `report`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.console import finish, progress_bar, replace_option
from epith_core.cli.exporting import filter_options

if TYPE_CHECKING:
    from epith_core.store.images import ImageFilter
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.results.tables import Results

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", metavar="FILE.csv", type=FILE)
@replace_option
@filter_options
def images(file: Path, replace: bool, wanted: ImageFilter) -> None:
    """A row for each image: its areas, thickness and nuclear measures. FILE.xlsx gives a workbook."""
    from epith_core.workspace.exporting.table_files import table_file

    _export(file, lambda _, results: table_file(results.images, file.name), wanted, replace=replace, whole_cases=False)


@click.command()
@click.argument("file", metavar="FILE.csv", type=FILE)
@replace_option
@filter_options
def cases(file: Path, replace: bool, wanted: ImageFilter) -> None:
    """A row for each case, with its worst grade and its images' areas summed. FILE.xlsx gives a workbook."""
    from epith_core.workspace.exporting.table_files import table_file

    _export(file, lambda _, results: table_file(results.cases, file.name), wanted, replace=replace, whole_cases=True)


@click.command()
@click.argument("file", metavar="FILE.html", type=FILE)
@click.option("--measure", metavar="COLUMN", help="What to plot; by default thickness_um.")
@click.option("--by", default="cin_grade", metavar="COLUMN", help="What to plot it against; by default the grade.")
@click.option("--no-names", is_flag=True, help="Leave out the names of cases, files and readers.")
@replace_option
@filter_options
def report(file: Path, measure: str | None, by: str, no_names: bool, replace: bool, wanted: ImageFilter) -> None:
    """One page with the cohort, the results, the agreement, the model's scores and the methods."""
    from epith_core.workspace.results.html_report import report_html

    def page(workspace: Workspace, _results: Results) -> bytes:
        return report_html(workspace, wanted, measure=measure, against=by, with_names=not no_names)

    _export(file, page, wanted, replace=replace, whole_cases=True)


def _export(
    file: Path,
    content_of: Callable[[Workspace, Results], bytes],
    wanted: ImageFilter,
    *,
    replace: bool,
    whole_cases: bool,
) -> None:
    from epith_core.masks.files.writing import OutputFile
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.results.measuring import measure_results
    from epith_core.workspace.results.tables import Results

    workspace = Workspace.existing()
    with own_output(workspace, file, replace=replace):
        with progress_bar("Measuring") as progress:
            failures = measure_results(workspace, wanted, progress, whole_cases=whole_cases)
        results = Results(workspace, wanted, whole_cases=whole_cases)
        OutputFile(file.name, [content_of(workspace, results)]).save_in(file.parent)
    if results.without_outline:
        click.echo(
            f"Images with no truth or prediction, and so no figures: {results.without_outline:,}. See epith predict."
        )
    finish(failures)
