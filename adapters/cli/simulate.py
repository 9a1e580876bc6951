"""Commands built on the simulated cantilever."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from adapters.cli import replay
from adapters.cli.shared import moment, nanoseconds, output_file
from adapters.errors import InputError

_DEMO_SITE = """\
[site]
name = "cantilever"
files = ["cantilever.csv"]

[[channel]]
name = "tip"
response = "deflection"
drivers = ["t_top", "t_bottom"]
unit = "mm"
learn_until = 2025-01-01T00:00:00Z
limits.departure = { amber = 8, red = 15 }

[signal]
t_top.unit = "°C"
t_bottom.unit = "°C"
"""
_IN_FLIGHT = 500


def demo(out: Annotated[Path, Option(metavar="DIR", help="For the readings and the results.")] = Path("demo")) -> None:
    """Replay a simulated cantilever that gets damaged, to a report."""
    readings = output_file(out / "cantilever.csv", "cantilever.csv")
    simulate(readings, start="2024-01-01", length="730d", onset="2025-06-12T06:00", step=-3)
    (out / "cantilever.toml").write_text(_DEMO_SITE, "utf-8")
    print("A 28 m cantilever, simulated for two years. On 12 June 2025 at 06:00 its tip drops by 3 mm.\n")
    replay.replay(files=[out / "cantilever.toml"], out=out)


def simulate(
    out: Annotated[Path | None, Option(metavar="FILE", help="A CSV file. Default: standard output.")] = None,
    mqtt: Annotated[Path | None, Option(metavar="SITE.toml", help="Publish to this site's broker instead.")] = None,
    topic: Annotated[str | None, Option(help="Default: within the site's first topic filter.")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="Default: so that it ends now.")] = None,
    length: Annotated[str, Option(metavar="DURATION")] = "120d",
    every: Annotated[str, Option(metavar="DURATION")] = "1h",
    onset: Annotated[str | None, Option(metavar="TIME", help="Of the damage. Default: three quarters in.")] = None,
    step: Annotated[float, Option(help="Damage: a step, in mm.")] = 0.0,
    drift: Annotated[float, Option(help="Damage: a drift, in mm a year.")] = 0.0,
    response: Annotated[float, Option(help="Damage: more thermal movement; 0.1 is 10%.")] = 0.0,
    noise: Annotated[float, Option(min=0, help="Of the deflection, in mm.")] = 0.5,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Simulate a cantilever in the weather, to a file or to MQTT."""
    import numpy as np

    from adapters import cantilever
    from adapters.replay.tables import stamps
    from adapters.site.reading import ReadOptions
    from monitor.times import from_datetime

    utc = ReadOptions()
    span = nanoseconds(length, "--length")
    interval = nanoseconds(every, "--every")
    if not interval or not 2 <= span // interval <= cantilever.MOST_READINGS:
        raise InputError(f"--length over --every must give from 2 to {cantilever.MOST_READINGS:,} readings")
    first = (
        from_datetime(moment(start, utc, "--start"))
        if start
        else (time.time_ns() - span) // interval * interval + interval
    )
    times = first + interval * np.arange(span // interval)
    damaged = from_datetime(moment(onset, utc, "--onset")) if onset else first + span * 3 // 4
    columns = cantilever.simulate(times, seed, noise, cantilever.Damage(damaged, step, drift, response))
    names = ["time", *columns]
    rows = zip(stamps(times), *(column.tolist() for column in columns.values()), strict=True)
    if mqtt:
        _publish(mqtt, topic, [json.dumps(dict(zip(names, row, strict=True))) for row in rows])
        return
    text = "".join(f"{','.join(map(str, row))}\n" for row in (names, *rows))
    if out:
        output_file(out, "cantilever.csv").write_text(text, "utf-8")
    else:
        sys.stdout.write(text)


def _publish(path: Path, topic: str | None, payloads: list[str]) -> None:
    from adapters.mqtt.client import Connection
    from adapters.site import load_site

    if not (settings := load_site(path).mqtt):
        raise InputError(f"{path}: there is no [mqtt] table")
    topic = topic or settings.topics[0].replace("#", "simulated").replace("+", "simulated")
    if {"#", "+"} & set(topic):
        raise InputError('--topic may hold no "#" or "+"')
    connection = Connection(settings.model_copy(update={"topics": ()}), f"deformon-simulate-{time.time_ns()}")
    connection.wait_for()
    for start in range(0, len(payloads), _IN_FLIGHT):
        connection.published.clear()
        connection.wait_for(
            [connection.publish(topic, payload) for payload in payloads[start : start + _IN_FLIGHT]][-1]
        )
    connection.close()
    print(f"Published {len(payloads):,} messages on {topic}.")
