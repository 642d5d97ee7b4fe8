"""What commands share: options, the progress bar and the report of failures."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import click

from epith_core.scale import Scale, scale_doubt

model_option = click.option(
    "--model", metavar="M", help="A shipped model, one trained in the workspace, or a model file."
)
mpp_option = click.option(
    "--mpp", type=float, metavar="X", help="Microns per pixel, in place of the file's own scale or an estimate."
)
replace_option = click.option("--replace", is_flag=True, help="Replace files that Epith did not write, too.")


class Reporter(Protocol):
    def __call__(self, share: float, message: str | None = None, /) -> None: ...


@contextmanager
def progress_bar(title: str) -> Iterator[Reporter]:
    """A `Progress` that draws on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda share, message=None: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, desc=title, bar_format=layout, leave=False, miniters=0) as bar:

        def report(share: float, message: str | None = None, /) -> None:
            if message is not None:
                bar.set_postfix_str(message, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield report


def warn_of_doubtful_scales(scales: Iterable[tuple[str, Scale]]) -> None:
    """A line for each named image whose stated scale is far from the estimate."""
    for name, scale in scales:
        if doubt := scale_doubt(scale):
            click.echo(f"Warning: {name}: {doubt} If the scale is wrong, give the right one with --mpp.", err=True)


def finish(failures: Sequence[str]) -> None:
    """Print a line for each failure, and exit with status 1 if there is any."""
    for line in failures:
        click.echo(f"Error: {line}", err=True)
    if failures:
        raise SystemExit(1)
