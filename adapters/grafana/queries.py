"""Every query of the dashboards and the alert rules. InfluxQL is the one language that InfluxDB 1, 2 and 3 share."""

from adapters.influx.lines import LIVE, tag_value


def literal(text: str) -> str:
    r"""
    >>> print(literal("St John's"))
    'St John\'s'
    """
    return "'" + tag_value(text).replace("\\", "\\\\").replace("'", "\\'") + "'"


def queries(site: str) -> dict[str, str]:
    live = f""""site" = {literal(site)} AND "run" = '{LIVE}'"""
    now, one = f"WHERE {live} AND $timeFilter", f'WHERE {live} AND "channel" =~ /^${{channel:regex}}$/ AND $timeFilter'
    by_time = "GROUP BY time($__interval)"

    def extremes(field: str) -> str:
        return f'min("{field}") AS "lowest {field}", max("{field}") AS "highest {field}"'

    def worst(field: str) -> str:
        return f'SELECT last("{field}") FROM "channel_state" {now} GROUP BY time(1m), "channel" fill(none)'

    band = 'mean("predicted") - 1.96 * mean("sigma") AS "lower", mean("predicted") + 1.96 * mean("sigma") AS "upper"'
    doubt = 'mean("velocity") - 2 * mean("velocity_error") AS "lower", '
    doubt += 'mean("velocity") + 2 * mean("velocity_error") AS "upper"'
    return {
        "channels": f'SHOW TAG VALUES FROM "channel_state" WITH KEY = "channel" WHERE {live}',
        "states": 'SELECT last("state") AS "state", last("level") AS "level", last("alarms") AS "alarms", '
        'last("velocity") AS "velocity", last("course") AS "course", last("stage") AS "stage" '
        f'FROM "channel_state" WHERE {live} AND time > now() - 5m GROUP BY "channel"',
        "alive": f'SELECT last("connected") FROM "heartbeat" WHERE {live} AND time > now() - 5m',
        "departures": f'SELECT median("departure") FROM "deformation" {now} {by_time}, "channel" fill(none)',
        "drivers": f'SELECT mean("value") FROM "driver" {now} {by_time}, "signal" fill(none)',
        "ledger": f'SELECT "level", "change", "message" FROM "alarm" {now} ORDER BY time DESC LIMIT 200',
        "site alarms": f'SELECT "message", "level", "change" FROM "alarm" {now} AND "change" != \'revised\'',
        "observed": f'SELECT {extremes("observed")}, mean("predicted") AS "predicted", {band} '
        f'FROM "deformation" {one} {by_time} fill(none)',
        "departure": f'SELECT {extremes("departure")}, -1.96 * mean("sigma") AS "lower", '
        f'1.96 * mean("sigma") AS "upper" FROM "deformation" {one} {by_time} fill(none)',
        "irreversible": f'SELECT mean("irreversible") AS "irreversible" FROM "deformation" {one} {by_time} fill(none)',
        "movement": f'SELECT median("movement") AS "movement" FROM "deformation" {one} {by_time} fill(none)',
        "designed": f'SELECT last("designed") AS "designed" FROM "channel_state" {one} {by_time} fill(none)',
        "velocity": f'SELECT mean("velocity") AS "velocity", {doubt} FROM "deformation" {one} {by_time} fill(none)',
        "innovation": f'SELECT {extremes("innovation")} FROM "deformation" {one} {by_time} fill(none)',
        "compatibility": 'SELECT mean("statistic") AS "statistic", mean("lower") AS "lower", mean("upper") AS "upper" '
        f'FROM "compatibility" {one} {by_time} fill(none)',
        "channel alarms": f'SELECT "message", "level", "change" FROM "alarm" {one} AND "change" != \'revised\'',
        "movement rule": worst("movement"),
        "blind rule": worst("blind"),
        "dead rule": f'SELECT count("connected") FROM "heartbeat" {now}',
        "problem rule": f'SELECT last("problems") FROM "heartbeat" {now}',
    }
