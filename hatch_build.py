"""Build hook: fetch the viewer's JavaScript dependency, and carry the app's scripts inside the wheel."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LOADED_BY_PATH = ("app.py", "pages", "db", ".streamlit/config.toml")
VENDORED = ("build/openseadragon/openseadragon.min.js", "LICENSE.txt")


class BundleApp(BuildHookInterface):  # type: ignore[misc, type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel":
            return
        root = Path(self.root)
        _install_openseadragon(root)
        if version == "editable":
            return
        build_data["artifacts"].append("/epith_core/ui/vendor")
        for name in LOADED_BY_PATH:
            build_data["force_include"][str(root / name)] = f"epith_core/bundled/{name}"


def _install_openseadragon(root: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit("Installing Epith needs Node.js 26 or later, whose npm fetches the viewer's library.")
    vendor = root / "epith_core" / "ui" / "vendor"
    vendor.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("package.json", "package-lock.json"):
            shutil.copy(root / name, folder)
        subprocess.run([npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
        for name in VENDORED:
            shutil.copy(Path(folder, "node_modules", "openseadragon", name), vendor)
