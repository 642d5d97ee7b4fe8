import json
import re
import subprocess
import sys

import pytest

from epith_core.paths import APP_ROOT

LIST_ROUTES = """
import json
from app import app

def walk(routes, prefix=""):
    for route in routes:
        path = prefix + route.path
        if getattr(route, "routes", None):
            yield from walk(route.routes, path)
        elif type(route).__name__ == "WebSocketRoute":
            yield "WEBSOCKET", path
        elif type(route).__name__ == "Mount":
            yield from (("GET", path + file) for file in ("/", "/index.html", "/review?image=1"))
        else:
            yield from ((method, path) for method in route.methods or ("GET", "POST"))

print(json.dumps(sorted(walk(app._build_starlette_app().routes))))
"""


@pytest.fixture(scope="package")
def routes():
    """The method and a path of everything that the app mounts, Streamlit's own routes included."""
    listed = subprocess.run([sys.executable, "-c", LIST_ROUTES], cwd=APP_ROOT, stdout=subprocess.PIPE, check=True)
    found = [(method, re.sub(r"\{.*?\}", "1", path)) for method, path in json.loads(listed.stdout)]
    assert {("WEBSOCKET", "/_stcore/stream"), ("GET", "/media/1"), ("GET", "/epith/images/1/thumbnail.jpg")} < set(
        found
    )
    return found
