"""The real app on loopback, for browser tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from epith_core.workspace.home import TOKEN_FILE

APP = Path(__file__).parents[2] / "app.py"
LAPTOP = {"width": 1366, "height": 768}
QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def launch_chromium(playwright):
    """The system's Chromium, or else the one that `playwright install` fetched."""
    # The headless shell comes first, as the whole browser draws its own toolbars for every test.
    executable = next(
        filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))), None
    )
    return playwright.chromium.launch(executable_path=executable, args=QUIET_CHROMIUM)


def launch_firefox(playwright):
    """The system's Firefox, over WebDriver BiDi."""
    executable = shutil.which("firefox") or shutil.which("firefox-esr")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=executable)


class Server:
    def __init__(self, home, *, base_path="", environment=None, command=None):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home = Path(home)
        self.url = f"http://127.0.0.1:{self.port}" + (f"/{base_path}" if base_path else "")
        self.log = self.home.parent / f"server-{self.port}.log"
        self.command = command or [sys.executable, "-m", "streamlit", "run", str(APP)]
        self.environment = os.environ | {
            "EPITH_HOME": str(home),
            "STREAMLIT_SERVER_PORT": str(self.port),
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_SERVER_BASE_URL_PATH": base_path,
            **(environment or {}),
        }
        self.process = None

    @property
    def token(self):
        return (self.home / TOKEN_FILE).read_text()

    @property
    def link(self):
        return f"{self.url}/?token={self.token}"

    @property
    def authorization(self):
        """The headers with which a script signs in."""
        return {"Authorization": f"Bearer {self.token}"}

    def sign_in(self, page):
        """Sign in the page's browser, without moving the page. It lasts over a restart."""
        page.request.get(self.link, max_redirects=0)
        return page

    def start(self):
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                self.command, env=self.environment, cwd=self.home.parent, stdout=log, stderr=subprocess.STDOUT
            )
        deadline = time.monotonic() + 120
        with httpx.Client(trust_env=False, timeout=60) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    client.get(f"{self.url}/_stcore/health")
                    return self
                time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"The app did not start:\n{self.log.read_text()}")

    def stop(self):
        """As a crash would: no shutdown code runs."""
        with suppress(psutil.NoSuchProcess):
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
