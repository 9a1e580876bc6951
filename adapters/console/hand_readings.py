"""A round of readings by hand, on one form."""

import re
import time
from dataclasses import dataclass

from flask import Flask, render_template, request
from werkzeug import Response

from adapters.console.access import person, require
from adapters.console.decisions import OnceOnlyForm, submit
from adapters.console.site_view import SiteView, asked_time, viewing
from adapters.daemon.by_hand import Preview, previews
from adapters.daemon.requests import Entered
from adapters.errors import InputError
from adapters.site import Site
from adapters.store.archive import Archive
from adapters.store.notes import Notes
from monitor import Action, Series
from monitor.readings import SPARSE
from monitor.times import MINUTE, to_datetime

_SHOWN = 3  # earlier readings


@dataclass
class Row:
    signal: str
    unit: str
    earlier: Series
    typed: str
    fault: str = ""
    preview: Preview | None = None

    @property
    def is_new(self) -> bool:
        return not self.preview or self.preview.known is None

    @property
    def corrects(self) -> bool:
        return bool(self.preview and self.preview.known not in (None, self.preview.value))

    @property
    def is_doubted(self) -> bool:
        return bool(self.preview and (self.preview.is_far_out or self.corrects))

    @property
    def is_logged(self) -> bool:
        """By a machine, to judge by its pace."""
        return len(self.earlier) >= _SHOWN and int(self.earlier.times[-1] - self.earlier.times[0]) < SPARSE


def number(text: str) -> float:
    """A phone's keys may offer only a decimal comma.

    >>> number("-3,25"), number(" 0,125"), number("1.5")
    (-3.25, 0.125, 1.5)
    """
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"That could be {text.replace(',', '')} or {text.replace(',', '.')}. Type one of those.")
    if not re.fullmatch(r"[-+]?(\d{1,15}([.,]\d{0,15})?|[.,]\d{1,15})", text):
        raise InputError("That is no number.")
    return float(text.replace(",", "."))


def _rows(view: SiteView) -> list[Row]:
    settings, archive = view.standing.settings, Archive(view.database)
    units = settings.units
    return [
        Row(name, units.get(name, ""), archive.latest(name, _SHOWN), request.form.get(f"value {name}", ""))
        for name in settings.signal_names
    ]


def enter() -> str | Response | tuple[str, int]:
    now = time.time_ns()
    with viewing() as view:
        require("operator")
        rows, context, site = _rows(view), view.context(), view.site
        if request.method == "GET":
            return render_template("enter.html", **context, rows=rows, at=now, fault="", doubted="")
        (form := OnceOnlyForm()).require_valid()
        is_repeated = Notes(view.database).has_request(form.key.data or "")
    if is_repeated:
        return submit(site, form)
    at = asked_time(site, "at") or now - now % MINUTE
    typed = [row for row in rows if row.typed.strip()]
    fault = _check(site, typed, at, now)
    # A person confirms the very values that were doubted, and no others.
    doubted = " ".join(f"{row.signal}={row.typed}@{at}" for row in typed if row.is_doubted)
    if fault or doubted not in ("", request.form.get("doubted")):
        return render_template("enter.html", **context, rows=rows, at=at, fault=fault, doubted=doubted), 422
    why = {
        "kind": "replace",
        "time": to_datetime(now),
        "from": to_datetime(at),
        "by": person().name,
        "reason": "entered again",
    }
    corrections = [
        Action.model_validate(why | {"target": row.signal, "value": number(row.typed)}) for row in typed if row.corrects
    ]
    readings = [Entered(signal=row.signal, at=at, value=number(row.typed)) for row in typed if row.is_new]
    return submit(site, form, readings=tuple(readings), actions=tuple(corrections))


def _check(site: Site, typed: list[Row], at: int, now: int) -> str:
    """Gives each row its preview or its fault. Returns why the round cannot be taken, if it cannot."""
    readings = [reading for row in typed if (reading := _entered(row, at))]
    if len(readings) == len(typed):
        try:
            for row, preview in zip(typed, previews(site, readings, now), strict=True):
                row.preview = preview
                if row.corrects and not person().user.may("engineer"):
                    row.fault = "That time has another reading already. An engineer can correct it."
        except InputError as error:
            return f"Nothing was taken: {error}."
    if any(row.fault for row in typed):
        return "Nothing was taken. Mend the readings that are marked."
    return "" if typed else "Type at least one reading."


def _entered(row: Row, at: int) -> Entered | None:
    try:
        return Entered(signal=row.signal, at=at, value=number(row.typed))
    except InputError as error:
        row.fault = str(error)
        return None


def add_hand_readings(app: Flask) -> None:
    app.add_url_rule("/enter", view_func=enter, methods=["GET", "POST"])
