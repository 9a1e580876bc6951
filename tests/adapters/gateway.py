"""A site's engine, driven as the daemon's loop drives it, with no broker and on a clock of its own."""

import json
import time

from adapters.daemon.changes import adopt_settings
from adapters.daemon.engine import Engine
from adapters.daemon.fits import Fitter
from adapters.daemon.requests import answer_requests, decide
from adapters.daemon.reviser import Reviser
from adapters.journal.entries import Entry
from adapters.site import load_site
from adapters.store import database as store
from adapters.store.deliveries import Deliveries
from adapters.store.outbox import Outbox
from adapters.store.results import Results
from monitor import Action, Predictions
from monitor.times import DAY, MINUTE, NEVER, SECOND, iso, to_datetime
from tests.monitor.sites import on

PEOPLE = '[[notify]]\nurl_env = "A"\n'


def channels(*names, more="", drivers=("air",)):
    keys = f"drivers = {list(drivers)}\nlearn_until = {iso(on(100))}\nmodel.hidden_units = 0\n{more}\n"
    return "".join(f'[[channel]]\nresponse = "{name}"\n{keys}' for name in names)


class Gateway:
    def __init__(self, site, *discard):
        self.path, self.now = site, time.time_ns() - 30 * DAY
        self.start(*discard)

    def start(self, *discard):
        """As after a kill: nothing is saved on the way out."""
        site = load_site(self.path)
        site.site.state_dir.mkdir(exist_ok=True)
        store.create(site.site.state_dir)
        self.engine = Engine(site, store.connect(site.site.state_dir, write=True))
        self.engine.database.execute("PRAGMA synchronous = OFF")
        adopt_settings(self.engine, discard, rename=False)
        self.reviser = Reviser(self.engine)
        return self

    def send(self, readings, kind="readings"):
        rows = [(name, *row) for name, series in readings.items() for row in series.pairs()]
        with self.engine.transaction():
            self.engine.record(Entry(kind, self.now), rows)
        return self.wait(6 * SECOND)

    def seed(self, readings):
        Deliveries(self.engine.database).add(readings)
        answer_requests(self.engine)
        return self

    def set_clock(self, now):
        self.now = now
        with self.engine.transaction():
            self.engine.record(Entry("resume", now))
        return self

    def wait(self, duration):
        self.now += duration
        with self.engine.transaction():
            self.engine.record(Entry("tick", self.now))
        Fitter(self.engine).run_all()
        return self

    def settle(self):
        for _ in range(3):
            self.wait(2 * DAY if self.engine.monitor.next_due < NEVER else MINUTE).reviser.run_all()
        assert not self.engine.past.wanted()
        return self

    def decide(self, kind, target, first=None, last=None, day=None, **more):
        period = {key: to_datetime(on(end)) for key, end in (("from", first), ("until", last)) if end is not None}
        moment = to_datetime(self.now if day is None else on(day))
        action = Action(kind=kind, target=target, time=moment, by="me", reason="why", **period, **more)
        with self.engine.transaction():
            done, reply = decide(self.engine, action, self.now)
        assert done, reply
        return self.settle()

    def rows(self, name):
        events = Results(self.engine.database).of_channel(name, -NEVER, NEVER)
        return Predictions.join(name, [event for event in events if isinstance(event, Predictions)])

    @property
    def movement(self):
        return [alarm for alarm in self.engine.monitor.alarms() if alarm.category == "movement"]

    @property
    def changes(self):
        return [change for change in Results(self.engine.database).changes() if change.alarm.category == "movement"]

    @property
    def ledger(self):
        return Results(self.engine.database).ledger()

    @property
    def notices(self):
        bodies = (json.loads(parcel.body) for parcel in Outbox(self.engine.database).next("notify people", 0, 999))
        return [body for body in bodies if body["class"] == "movement"]


def days(readings, first, last, names=None):
    return {
        name: series.split(on(first))[1].split(on(last))[0]
        for name, series in readings.items()
        if name in (names or readings)
    }
