"""A small OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, {"kid": "key"})
        self.claims = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def secrets_toml(self, app_url, allowed_users):
        return f"""
[auth]
redirect_uri = "{app_url}/oauth2callback"
cookie_secret = "a cookie secret that only these tests use"
client_id = "epith"
client_secret = "test"
server_metadata_url = "{self.url}/.well-known/openid-configuration"

[epith]
allowed_users = {json.dumps(allowed_users)}
"""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, url = urlsplit(self.path), self.server.url
        query = dict(parse_qsl(parts.query))
        if parts.path == "/authorize":
            # The code carries the nonce to the token request.
            answer = urlencode({"code": query["nonce"], "state": query["state"]})
            self._redirect(f"{query['redirect_uri']}?{answer}")
        elif parts.path == "/end":
            self._redirect(query["post_logout_redirect_uri"])
        elif parts.path == "/keys":
            self._send({"keys": [self.server.key.as_dict(private=False)]})
        else:
            endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            endpoints["end_session_endpoint"] = "/end"
            self._send({"issuer": url} | {name: url + path for name, path in endpoints.items()})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        now = int(time.time())
        claims = {
            "iss": self.server.url,
            "aud": "epith",
            "sub": "1",
            "iat": now,
            "exp": now + 600,
            "nonce": form["code"],
        }
        id_token = jwt.encode({"alg": "RS256", "kid": "key"}, claims | self.server.claims, self.server.key)
        self._send({"access_token": "test", "token_type": "Bearer", "id_token": id_token})

    def log_message(self, *_):
        pass

    def _redirect(self, url):
        self.send_response(302)
        self.send_header("Location", url)
        self.end_headers()

    def _send(self, value):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())
