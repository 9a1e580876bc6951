"""The console as a web application, and its server."""

import gzip
import logging
import os
import secrets
import time
from functools import cache
from ipaddress import ip_address

from flask import Flask, render_template, request
from jinja2 import Environment
from waitress.server import create_server
from werkzeug import Response
from werkzeug.exceptions import BadRequest, HTTPException

from adapters.console.access import LARGEST_REQUEST, guard
from adapters.console.decisions import add_decisions
from adapters.console.hand_readings import add_hand_readings
from adapters.console.pages import add_pages
from adapters.console.sites import Sites
from adapters.console.users import Users
from adapters.errors import InputError
from adapters.report.page import environment, packed_plotly
from adapters.summary.channel import STATES

log = logging.getLogger(__name__)

_SCRIPTS = ("data.js", "figures.js", "site.js", "profile.js", "page.js", "zoom.js")
_KEPT = {"Cache-Control": "private, max-age=3600"}
_THREADS, _NICENESS = 8, 10
_ADVICE = {
    429: "Too many requests or wrong passwords. Wait a few minutes.",
    413: "That is more than the console takes.",
}


class _Console(Flask):
    def create_jinja_environment(self) -> Environment:  # type: ignore[override]
        pages = environment(__package__)
        names = {"url_for": self.url_for, "request": request, "now": time.time_ns, "STATES": STATES}
        pages.globals |= names | {"new_key": lambda: secrets.token_urlsafe(16)}
        return pages


def create_app(sites: Sites, users: Users) -> Flask:
    if not users.all():
        raise InputError(
            f"{users.path} has no user. Add one: deformon user add NAME --users {users.path} --role engineer"
        )
    app = _Console(__name__, static_folder=None)
    app.extensions["sites"] = sites
    guard(app, users)
    for add in (add_pages, add_decisions, add_hand_readings, _add_files):
        add(app)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(InputError, lambda error: _refusal(BadRequest(f"{error}.")))
    return app


def _refusal(error: HTTPException) -> tuple[str, int]:
    text = _ADVICE.get(error.code or 0, error.description or "")
    if "CSRF" in text or "referrer" in text:
        text = "That form is too old, or came from another site. Go back, reload the page, and try again."
    return render_template("refusal.html", title=error.name, text=text), error.code or 500


def _add_files(app: Flask) -> None:
    @cache
    def joined(*names: str) -> str:
        return "\n".join(app.jinja_env.get_template(name).render() for name in names)

    @app.get("/style.css")
    def style() -> Response:
        return Response(joined("style.css", "console.css"), mimetype="text/css", headers=_KEPT)

    @app.get("/live.js")
    def live_script() -> Response:
        return Response(joined("live.js"), mimetype="text/javascript", headers=_KEPT)

    @app.get("/plots.js")
    def plots_script() -> Response:
        return Response(f'"use strict";\n{joined(*_SCRIPTS)}', mimetype="text/javascript", headers=_KEPT)

    @app.get("/plotly.js")
    def plotly() -> Response:
        if not request.accept_encodings["gzip"]:
            return Response(gzip.decompress(packed_plotly()), mimetype="text/javascript", headers=_KEPT)
        return Response(packed_plotly(), mimetype="text/javascript", headers=_KEPT | {"Content-Encoding": "gzip"})


def serve(app: Flask, host: str, port: int, proxy: str) -> None:
    """It gives way to the daemons on its machine. Only the `proxy` is believed about a request's sender and scheme."""
    os.nice(_NICENESS)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(
            app,
            host=host,
            port=port,
            threads=_THREADS,
            max_request_body_size=2 * LARGEST_REQUEST,
            trusted_proxy=proxy,
            trusted_proxy_headers={"x-forwarded-for", "x-forwarded-proto"},
            ident="",
        )
    except (OSError, ValueError) as error:
        raise InputError(f"the console cannot listen on {host}, port {port}: {error}") from None
    if not _is_loopback(host):
        log.warning("%s is open to the network, without TLS. Let only your proxy reach it", host)
    print(f"The console is at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    server.run()


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
