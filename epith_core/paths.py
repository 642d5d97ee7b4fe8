"""Where the files that are loaded by path (app.py, pages, db, .streamlit) are: in the checkout or inside the wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
APP_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
