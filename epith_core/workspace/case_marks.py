"""How a model remembers its cases without naming them.

A mark is a keyed hash of the case. The key never leaves the workspace and its backups, so whoever has only a model
file cannot find a case by trying hospital numbers.
"""

import hmac
import secrets
from collections.abc import Callable

from epith_core.workspace.home import Workspace

SECRET_SETTING = "case_mark_secret"


def case_marker(workspace: Workspace) -> Callable[[str], str]:
    secret = workspace.setting(SECRET_SETTING) or _new_secret(workspace)
    return lambda case: hmac.digest(secret.encode(), case.encode(), "sha256")[:16].hex()


def _new_secret(workspace: Workspace) -> str:
    with workspace.database.write():
        secret = workspace.setting(SECRET_SETTING) or secrets.token_hex(32)
        workspace.save_setting(SECRET_SETTING, secret)
    return secret
