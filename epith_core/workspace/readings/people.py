"""Whose name goes on versions and grades when nobody has signed in."""

import getpass

from epith_core.errors import InputError
from epith_core.workspace.home import Workspace

REVIEWER_SETTING = "reviewer"
MAX_NAME_LENGTH = 200


def default_reviewer(workspace: Workspace) -> str:
    """The name last typed on this workspace's own computer, or else the login name."""
    return workspace.setting(REVIEWER_SETTING) or getpass.getuser()


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A reviewer's name must have 1 to {MAX_NAME_LENGTH} characters.")
    return name
