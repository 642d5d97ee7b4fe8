"""Telling the app's own requests from those of other web sites, and of other computers."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address
from typing import Self
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from epith_core.errors import InputError

DEFAULT_PORTS = {"http": 80, "https": 443}
PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}


@dataclass(frozen=True)
class Site:
    """Where browsers find the app, spelled as they spell it in their headers."""

    scheme: str
    host: str
    """With the port, unless that is the scheme's own."""

    @classmethod
    def of(cls, url: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0:
                return cls(parts.scheme, parts.netloc.lower().removesuffix(f":{DEFAULT_PORTS[parts.scheme]}"))
        raise InputError(f"{url} is not a web address. Write it like https://epith.example.org.")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"


def is_loopback(name: str | None) -> bool:
    """Whether a host name means this computer only. No name at all means every interface."""
    try:
        address = ip_address(name or "")
    except ValueError:
        return name == "localhost"
    return ((isinstance(address, IPv6Address) and address.ipv4_mapped) or address).is_loopback


def is_from_this_computer(request: HTTPConnection) -> bool:
    """Whether a request is local, and did not come through a proxy, whose visitors would all seem local."""
    # nginx adds no header unless told to, but it speaks HTTP/1.0, which no browser does.
    is_relayed = not PROXY_HEADERS.isdisjoint(request.headers) or request.scope.get("http_version") == "1.0"
    return not is_relayed and request.client is not None and is_loopback(request.client.host)


def is_addressed_to(request: HTTPConnection, site: Site | None) -> bool:
    """Whether the Host is loopback or the site's. Another site can point its own name at this computer."""
    host = request.headers.get("host", "").lower()
    try:
        return is_loopback(urlsplit(f"//{host}").hostname) or (site is not None and host == site.host)
    except ValueError:
        return False


def is_from_another_site(request: HTTPConnection, site: Site | None) -> bool:
    """Whether another site, or another port, made the request. Following a link to the app does not count."""
    host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
    own_origins = {f"{scheme}://{host}" for scheme in DEFAULT_PORTS} | ({site.origin} if site else set())
    if origin is not None and origin not in own_origins:
        return True
    # Pictures, scripts and frames come with no Origin.
    is_link = request.scope.get("method") == "GET" and request.headers.get("sec-fetch-dest") == "document"
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
