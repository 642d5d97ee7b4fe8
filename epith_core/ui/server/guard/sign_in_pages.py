"""The sign-in screens. They are plain HTML, because nothing of Streamlit's is served before sign-in."""

from html import escape

from starlette.responses import HTMLResponse, Response

from epith_core.ui.server.links import route_url

SIGN_IN_ROUTE = "/sign-in"
WATCH_ROUTE = "/sign-in/watch"
SIGN_OUT_PAGE = "sign-out"
SIGN_OUT_PATH = "/auth/logout"
STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
form { max-width: 22rem; margin: 18vh auto 0; padding: 0 1rem; }
input, button { box-sizing: border-box; width: 100%; margin: .25rem 0 .75rem; padding: .55rem .75rem;
  border: 1px solid #8888; border-radius: .5rem; font: inherit; }
button { background: #8e3a86; color: white; border: 0; cursor: pointer; }
[role=alert] { padding: .75rem; border-radius: .5rem; background: #ff2b2b22; overflow-wrap: anywhere; }
"""


def token_screen(destination: str, hint: str, problem: str = "") -> Response:
    fields = (
        f"<p>{escape(hint)}</p>"
        '<label>Access token<input name="token" type="password" required autofocus></label><button>Sign in</button>'
    )
    return _screen(fields, destination, problem, 401)


def provider_screen(destination: str, problem: str = "", status_code: int = 401) -> Response:
    return _screen("<p>Use your institution’s account.</p><button>Sign in</button>", destination, problem, status_code)


def _screen(fields: str, destination: str, problem: str, status_code: int) -> Response:
    alert = f'<p role="alert">{escape(problem)}</p>' if problem else ""
    page = (
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>Sign in to Epith</title><link rel="icon" href="data:,"><style>{STYLE}</style>'
        f'<form method="post" action="{escape(route_url(SIGN_IN_ROUTE))}"><h1>Epith</h1>{alert}{fields}'
        f'<input type="hidden" name="destination" value="{escape(destination)}"></form></html>'
    )
    return HTMLResponse(page, status_code, {"Cache-Control": "no-store"})
