"""How long work reports on itself."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

Progress = Callable[[float], None]
"""Called with the share done, from 0 to 1. It may raise `Cancelled` to stop the work."""

Report = Callable[[float, str], None]
"""A `Progress` that is also told what is being worked on."""


def unreported(_share: float, _name: str = "") -> None:
    """The `Progress` or `Report` of a caller that does not care."""


def progress_of_each(report: Report, names: Sequence[str], costs: Sequence[float] = ()) -> Iterator[Progress]:
    """A `Progress` for each item of a batch, whose start is reported as it is taken. By default all cost the same."""
    costs = costs or [1] * len(names)
    spent, total = 0.0, sum(costs)

    def progress(name: str, before: float, cost: float, share: float) -> None:
        report((before + share * cost) / total, name)

    for name, cost in zip(names, costs, strict=True):
        progress(name, spent, cost, 0)
        yield partial(progress, name, spent, cost)
        spent += cost
