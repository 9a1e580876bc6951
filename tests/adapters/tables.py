"""One small table, which the reader's tests write in many ways."""

from monitor.times import iso

TIMES = ["2025-03-19T06:00:00Z", "2025-03-19T18:00:00Z", "2025-03-20T00:00:00Z"]
CLEAN = {"a": list(zip(TIMES, [1.5, -2.25, 3.0], strict=True)), "b": list(zip(TIMES, [10.0, 20.5, 30.0], strict=True))}
ROWS = "2025-03-19 06:00,1.5,10\n2025-03-19 18:00,-2.25,20.5\n2025-03-20 00:00,3,30\n"
TEXT = f"time,a,b\n{ROWS}"


def values(campaign):
    readings = {name: signal.readings for name, signal in campaign.signals.items()}
    return {
        name: list(zip(map(iso, series.times.tolist()), series.values.tolist(), strict=True))
        for name, series in readings.items()
    }


def with_times(*stamps, heading="time"):
    rows = zip(stamps, ("1.5,10", "-2.25,20.5", "3,30"), strict=True)
    return f"{heading},a,b\n" + "".join(f"{stamp},{rest}\n" for stamp, rest in rows)
