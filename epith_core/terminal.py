"""Printing any name, wherever the output goes."""

import io
import sys


def print_any_text() -> None:
    """Redirected output becomes UTF-8. On Windows it would have a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
