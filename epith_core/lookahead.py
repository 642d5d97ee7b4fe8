"""Work that threads do a few items ahead of its consumer. `Executor.map` would take all the items at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future


def started_ahead[Result](
    threads: Executor, tasks: Iterable[Callable[[], Result]], ahead: int
) -> Iterator[Future[Result]]:
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(threads.submit(task))
        if len(pending) > ahead:
            yield pending.popleft()
    yield from pending
