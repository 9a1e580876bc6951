"""A site with steps, drifts, peaks, gaps, decisions and limits at random, and the truth about it."""

import json

import numpy as np
import pandas as pd

from tests.adapters.commands import deformon

DAYS, BEFORE, FIRST = np.arange(600), 400, 500  # the period runs from the last of those days to the end
TIMES = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(DAYS, "D")
NOISE = 0.1
VALUE, DEPARTURE = (8, 12), (3, 5)  # amber and red limits
LIMITS = {"peak": ("value", VALUE), "changed": ("value", VALUE), "back": ("departure", DEPARTURE)}
LIMITS |= {"last": ("departure", DEPARTURE), "slide": ("rate", (10, 100))}


class PlantedSite:
    """`moved` is the lasting movement, and `sound` the readings that count, on the first sensor's zero."""

    def __init__(self, seed, folder, report="--no-report"):
        rng, self.folder = np.random.default_rng(seed), folder
        self.day, self.size, self.gap = int(rng.integers(510, 540)), rng.uniform(6, 9), int(rng.integers(15, 40))
        after, weather, none = DAYS - self.day, 8 * np.sin(DAYS / 58.1) + rng.normal(0, 3, len(DAYS)), 0.0 * DAYS
        self.moved = pd.DataFrame(
            dict.fromkeys(("peak", "spike", "changed", "unread", "wet"), none)
            | {
                "steps": -2.0 * (DAYS >= 430) - self.size * (after >= 12),
                "back": self.size * (after >= 0) - (self.size - 1.5) * (after >= 25),
                "last": self.size * (DAYS >= 598),
                "slide": self.size * np.maximum(DAYS - 420, 0) / 100,
                "jacked": 3.0 * (after >= 35),
                "beside": 2.0 * (after >= 35),
            }
        )
        self.departures = self.moved + rng.normal(0, NOISE, self.moved.shape)
        self.departures["peak"] += 15.0 * np.isin(after, (0, 1))
        self.sound = self.departures.add(0.15 * weather, axis=0)
        is_wet = (after >= 0) & (after < 6)
        read = self.sound.assign(
            spike=self.sound.spike + 15.0 * (after == 0),
            changed=self.sound.changed + 30.0 * (after >= 0),
            wet=self.sound.wet + 60.0 * is_wet,
            unread=self.sound.unread.mask((after >= 0) & (after < self.gap)),
        )
        self.sound = self.sound.assign(spike=read.spike.mask(after == 0), wet=read.wet.mask(is_wet), unread=read.unread)
        read.assign(air=weather, time=TIMES).to_csv(folder / "site.csv", index=False)
        (folder / "site.toml").write_text(self._settings())
        options = ("--from", TIMES[FIRST].isoformat(), "--out", folder, "--jobs", 1, report)
        self.printed = deformon("replay", folder / "site.toml", *options).out
        self.summary = json.loads((folder / "summary.json").read_text())
        self.alarms = pd.read_csv(folder / "alarms.csv", index_col="id")

    def _settings(self):
        lines = ["[site]\nname = 'site'\nfiles = ['site.csv']"]
        for name in self.moved:
            lines.append(f"[[channel]]\nresponse = '{name}'\ndrivers = ['air']\nlearn_for = '380d'")
            if name in LIMITS:
                lines.append("limits.{} = {{ amber = {}, red = {} }}".format(LIMITS[name][0], *LIMITS[name][1]))
        actions = (
            ("rezero", "changed", {"time": self.day}),
            ("exclude", "wet", {"from": self.day, "until": self.day + 5}),
            ("ack", "steps", {"time": 590}),
            ("rebaseline", "jacked", {"time": self.day + 50}),
        )
        for kind, target, days in actions:
            lines.append(f"[[action]]\nkind = '{kind}'\ntarget = '{target}'\nby = 'us'\nreason = 'works'")
            lines += [f"{key} = {TIMES[day].isoformat()}" for key, day in days.items()]
        return "\n".join(lines)

    @property
    def movement(self):
        """The period's incidents of that class."""
        return [
            incident
            for incident in self.summary["period"]["incidents"]
            if self.alarms["class"][incident["lead"]] == "movement"
        ]
