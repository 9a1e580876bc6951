"""What people decide in the console. Each is left in the store for the daemon, as a command's is."""

import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Flask, abort, redirect, render_template, request
from flask_wtf import FlaskForm
from werkzeug import Response
from werkzeug.exceptions import NotFound
from wtforms import FloatField, IntegerField, StringField
from wtforms.validators import InputRequired, Length, NumberRange, Optional

from adapters.console import stakes
from adapters.console.access import local_address, person, require
from adapters.console.site_view import SiteView, asked_site, asked_time, viewing
from adapters.console.users import Role
from adapters.daemon.requests import WORSENED, Submission
from adapters.site import Site, validated
from adapters.store.database import connect, transaction
from adapters.store.lock import is_locked
from adapters.store.notes import Notes
from monitor import Action
from monitor.times import to_datetime

NEEDS: dict[str, Role] = {
    **dict.fromkeys(("ack", "shelve", "unshelve", "note"), "operator"),
    **dict.fromkeys(("rezero", "rebaseline", "exclude", "stage"), "engineer"),
}
_LONGEST_SHELVING = 31 * 24  # hours
_PATIENCE = 3.0  # seconds for which a page waits for the daemon's reply


class OnceOnlyForm(FlaskForm):  # type: ignore[misc]
    """Each form has a `key` of its own, so that it counts once, and the journal's last entry when it was drawn."""

    key = StringField(validators=[InputRequired(), Length(16, 64)])
    seen = IntegerField(validators=[InputRequired(), NumberRange(0, 2**62)])
    back = StringField()

    def require_valid(self) -> None:
        if not self.validate_on_submit():
            abort(400, " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items()))


class _Decision(OnceOnlyForm):
    kind = StringField(validators=[InputRequired()])
    target = StringField(validators=[InputRequired()])
    reason = StringField()
    hours = IntegerField(validators=[Optional(), NumberRange(1, _LONGEST_SHELVING)])
    departure = FloatField(validators=[Optional(), NumberRange(-1e300, 1e300)])


def act() -> Response:
    site, form = asked_site(), _Decision()
    require(NEEDS.get(form.kind.data or "", "operator"))
    form.require_valid()
    if form.kind.data not in NEEDS:
        abort(400, "The console knows no such action.")
    now = to_datetime(time.time_ns())
    fields: dict[str, Any] = {key: form[key].data or "" for key in ("kind", "target", "reason")}
    if form.kind.data == "shelve":
        fields["until"] = now + timedelta(hours=form.hours.data or 0)
    if form.kind.data == "exclude":
        fields |= dict(zip(("from", "until"), map(to_datetime, _period(site)), strict=True))
    action = validated(Action, fields | {"time": now, "by": person().name})
    return submit(site, form, actions=(action,), departure=form.departure.data)


def submit(site: Site, form: OnceOnlyForm, **asked: Any) -> Response:
    """Leads back to the page that asked, which then shows the outcome and the site as it now stands."""
    submission = Submission(key=form.key.data, by=person().name, seen=form.seen.data, **asked)
    with closing(connect(folder := site.site.state_dir, write=True)) as database:
        notes = Notes(database)
        with transaction(database):
            if (number := notes.request_once(submission.key, submission.model_dump_json())) and submission.is_outdated(
                database
            ):
                notes.reply(number, False, WORSENED)
        _wait(lambda: notes.reply_to(submission.key) or not is_locked(folder))
    back = urlsplit(local_address(form.back.data))
    return redirect(f"{back.path}?{urlencode(dict(parse_qsl(back.query)) | {'request': submission.key})}", 303)


def _wait(is_over: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not is_over() and time.monotonic() < deadline:
        time.sleep(0.05)


def _period(site: Site) -> tuple[int, int]:
    start, end = asked_time(site, "from"), asked_time(site, "until")
    if start is None or end is None or start > end:
        abort(400, "Give the period's start and its end, in that order.")
    return start, end


def decide() -> str:
    """What is at stake, and the form that decides it."""
    with viewing() as view:
        require("engineer")
        kind, target, stake = _stake(view)
        back = view.link("site") if kind == "stage" else view.link("channel", channel=target)
        return render_template("decide.html", **view.context(), kind=kind, target=target, stake=stake, back=back)


def _stake(view: SiteView) -> tuple[str, str, stakes.Stake]:
    kind = request.args.get("kind", "")
    if kind == "stage":
        if (name := request.args.get("stage", "")) not in [stage.name for stage in view.standing.settings.stages]:
            abort(404, "The site has no such stage.")
        return kind, name, stakes.of_a_stage(view, name)
    status = next(status for status in view.standing.status() if status.channel == view.channel)
    if status.channel not in [channel.name for channel in view.standing.settings.channels]:
        abort(400, "A group's movement is decided on each of its channels, or with the commands.")
    match kind:
        case "rebaseline":
            return kind, status.channel, stakes.of_accepting(status)
        case "rezero":
            return kind, status.channel, stakes.of_rezeroing(view, status)
        case "exclude":
            return kind, status.channel, stakes.of_excluding(view, status, *_period(view.site))
    raise NotFound("The console knows no such decision.")


def add_decisions(app: Flask) -> None:
    app.add_url_rule("/act", view_func=act, methods=["POST"])
    app.add_url_rule("/decide", view_func=decide)
