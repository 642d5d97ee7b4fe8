"""Turns whatever goes wrong in a decoder into a message that names the file, the cause and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from epith_core.errors import EpithError, InputError, MissingError
from epith_core.geometry import Size
from epith_core.limits import MAX_PIXELS


class Unusable(Exception):
    """A cause and a remedy, worded to follow the file's name."""


CUT_SHORT = "is cut short. Copy or export it again."


def check_size(size: Size) -> None:
    if size.area > MAX_PIXELS:
        raise Unusable(
            f"claims {size.width:,} × {size.height:,} pixels, over the limit of {MAX_PIXELS:,}. "
            "Export a part of it, or a lower magnification."
        )
    if min(size) < 1:
        raise Unusable("has no pixels. Export it again.")


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except EpithError:
        raise
    except Unusable as error:
        raise InputError(f"{name} {error}") from error
    except FileNotFoundError as error:
        raise MissingError(f"{name} was not found. Check that it has not been moved or renamed.") from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be read: permission was denied.") from error
    except MemoryError as error:
        raise InputError(f"{name} needs more memory than is free. Export it as a tiled TIFF.") from error
    except Exception as error:  # Given damaged bytes, the decoders raise nearly every built-in kind.
        raise InputError(f"{name} is damaged or cut short. Copy or export it again.") from error
