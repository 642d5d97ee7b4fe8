"""The errors that a user can meet. Each message names the cause and is shown as it is, as plain text."""


class EpithError(Exception):
    """Something that the user can understand and act on."""


class InputError(EpithError):
    """A file or a typed value that Epith cannot use."""


class MissingError(EpithError):
    """An image, model or version that is not, or no longer, there."""


class ConflictError(EpithError):
    """Someone else changed the same thing first."""


class StorageError(EpithError):
    """The workspace could not be read or written."""


class Cancelled(EpithError):
    """Raised by a progress callback to stop long work."""
