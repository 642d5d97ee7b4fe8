"""Going on past a bad image in a batch."""

from collections.abc import Iterator
from contextlib import contextmanager

from epith_core.errors import Cancelled, EpithError, StorageError


@contextmanager
def noting_failure(failures: list[str], name: str) -> Iterator[None]:
    """Add a line to `failures` if this image fails. Cancelling and a full disk still stop the whole batch."""
    try:
        yield
    except Cancelled, StorageError:
        raise
    except EpithError as error:
        failures.append(failure_line(name, error))


def failure_line(name: str, error: Exception) -> str:
    return str(error) if name in str(error) else f"{name}: {error}"
