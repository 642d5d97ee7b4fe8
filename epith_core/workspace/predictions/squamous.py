"""The workspace's choice to outline squamous epithelium alone."""

from epith_core.store.images import SQUAMOUS_ONLY_SETTING
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model
from epith_core.workspace.segmenting import require_kinds


def is_squamous_only(workspace: Workspace) -> bool:
    return bool(workspace.setting(SQUAMOUS_ONLY_SETTING))


def set_squamous_only(workspace: Workspace, wanted: bool) -> None:
    """Predictions of the other sort are kept, and are there again when this is switched back. No truth changes."""
    if wanted:
        require_kinds(current_model(workspace).card)
    workspace.save_setting(SQUAMOUS_ONLY_SETTING, "yes" * wanted)
