"""A table or model that is written to one named file. The workspace remembers what it wrote there."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from epith_core.networks.card import content_hash
from epith_core.workspace.exporting.output_folder import not_ours
from epith_core.workspace.home import Workspace


@contextmanager
def own_output(workspace: Workspace, target: Path, *, replace: bool) -> Iterator[None]:
    """Wraps the writing of `target`, which is refused if a file that Epith did not write is there."""
    key = f"output:{hashlib.sha256(os.fsencode(target.resolve())).hexdigest()}"
    if not replace and target.is_file() and target.stat().st_size and workspace.setting(key) != content_hash(target):
        raise not_ours(target)
    yield
    workspace.save_setting(key, content_hash(target))
