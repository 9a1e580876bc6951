"""Signing in and out, and what each request must pass before a page sees it."""

import secrets
import time
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import CSRFProtect, FlaskForm
from werkzeug import Response
from wtforms import PasswordField, StringField
from wtforms.validators import InputRequired, Length

from adapters.console.users import LONGEST_PASSWORD, Role, User, Users

LASTS = timedelta(days=30)
LARGEST_REQUEST = 2**19  # bytes
REQUESTS = "600 per minute"  # of one person, or of one address before signing in
GUESSES_AT_A_NAME, GUESSES_FROM_AN_ADDRESS = "5 per 5 minutes", "20 per 5 minutes"
GUESSES_FROM_ANYWHERE = "100 per hour"  # at one name. It is higher, so that one stranger cannot lock a person out

_OPEN = ("sign_in", "style")  # to strangers
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Person(UserMixin):  # type: ignore[misc]
    id: str  # of this sign-in
    name: str
    user: User
    since: float


def person() -> Person:
    signed_in: Person = current_user
    return signed_in


def require(role: Role) -> None:
    if not person().user.may(role):
        abort(403, f"That needs the role {role}, and yours is {person().user.role}.")


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


class _SignInForm(FlaskForm):  # type: ignore[misc]
    name = StringField(validators=[InputRequired(), Length(max=200)])
    password = PasswordField(validators=[InputRequired(), Length(max=LONGEST_PASSWORD)])


def local_address(address: str | None) -> str:
    """It if it is one of the console's, and otherwise the first page."""
    is_path = address and address.startswith("/") and address.isprintable() and not address.startswith(("//", "/\\"))
    return address if address and is_path and not urlsplit(address).netloc else url_for("sites")


def guard(app: Flask, users: Users) -> None:
    """Sign-ins are kept in memory, so a restart ends them, and no key lies on the disk."""
    app.secret_key, app.session_interface = secrets.token_bytes(32), _Cookies()
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        PERMANENT_SESSION_LIFETIME=LASTS,
        SESSION_COOKIE_NAME="deformon",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
    )
    signed_in: dict[str, Person] = {}

    @LoginManager(app).user_loader  # type: ignore[untyped-decorator]
    def load(key: str) -> Person | None:
        known = signed_in.get(key)
        user = users.all().get(known.name) if known else None
        is_valid = known and user and user.password_hash == known.user.password_hash
        if not (known and user and is_valid and time.time() - known.since < LASTS.total_seconds()):
            signed_in.pop(key, None)
            return None
        return Person(key, known.name, user, known.since)

    limiter = Limiter(_asker, app=app, application_limits=[REQUESTS], storage_uri="memory://")
    app.extensions["limiter kept alive"] = limiter

    @app.before_request
    def require_a_sign_in() -> Response | None:
        if request.endpoint in _OPEN or current_user.is_authenticated:
            return None
        return redirect(url_for("sign_in", next=request.full_path if request.method == "GET" else None), 303)

    CSRFProtect(app)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def sign_in() -> Response | tuple[str, int]:
        form = _SignInForm()
        name = (form.name.data or "").strip()
        if not (form.validate_on_submit() and (user := users.verified(name, form.password.data or ""))):
            return render_template("sign_in.html", form=form), 401 if form.is_submitted() else 200
        session.clear()
        session.permanent, key = True, secrets.token_urlsafe(32)
        signed_in[key] = Person(key, name, user, time.time())
        login_user(signed_in[key])
        return redirect(local_address(request.args.get("next")), 303)

    for rate, key_of in (
        (GUESSES_AT_A_NAME, lambda: f"{get_remote_address()} {_guessed_name()}"),
        (GUESSES_FROM_AN_ADDRESS, get_remote_address),
        (GUESSES_FROM_ANYWHERE, _guessed_name),
    ):
        sign_in = limiter.limit(
            rate, key_func=key_of, methods=["POST"], deduct_when=lambda response: response.status_code == 401
        )(sign_in)
    app.add_url_rule("/sign-in", view_func=sign_in, methods=["GET", "POST"])

    @app.post("/sign-out")
    def sign_out() -> Response:
        signed_in.pop(person().id, None)
        logout_user()
        return redirect(url_for("sign_in"), 303)


def _asker() -> str:
    return f"person {person().name}" if current_user.is_authenticated else get_remote_address()


def _guessed_name() -> str:
    return f"name {request.form.get('name', '').strip()[:200]}"
