"""The sample slide that an empty workspace offers: a small piece of skin from OpenSlide's test data (CC0)."""

import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from epith_core.errors import InputError

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    size_bytes: int

    def save_in(self, folder: Path) -> Path:
        name = self.url.rpartition("/")[2]
        try:
            with urlopen(self.url, timeout=TIMEOUT_SECONDS) as response:
                content = response.read(self.size_bytes + 1)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"{name} could not be downloaded. This computer may be offline: try later, or add your own images."
            ) from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise InputError(f"The download of {name} is not the expected file, and was thrown away. Try again later.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        return folder / name


SAMPLE = Download(
    "https://openslide.cs.cmu.edu/download/openslide-testdata/Aperio/CMU-1-Small-Region.svs",
    "ed92d5a9f2e86df67640d6f92ce3e231419ce127131697fbbce42ad5e002c8a7",
    1938955,
)
