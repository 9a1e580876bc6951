"""The site's overview and the channel dashboard."""

from typing import Any

from adapters.grafana.queries import queries

Json = dict[str, Any]

_WIDTH = 24


def target(query: str, source: Json, form: str = "time_series", alias: str = "$col") -> Json:
    return {"refId": "A", "datasource": source, "rawQuery": True, "query": query, "resultFormat": form, "alias": alias}


def _override(name: str, properties: Json) -> Json:
    listed = [{"id": key, "value": value} for key, value in properties.items()]
    return {"matcher": {"id": "byRegexp", "options": name}, "properties": listed}


def _colour(name: str) -> Json:
    return {"color": {"mode": "fixed", "fixedColor": name}}


_BAND = [
    _override("lower|upper", _colour("blue") | {"custom.lineWidth": 0, "custom.showPoints": "never"}),
    _override("upper", {"custom.fillBelowTo": "lower", "custom.fillOpacity": 20}),
    _override("predicted|designed", _colour("blue")),
    _override("lowest .*|highest .*|statistic|velocity|irreversible|movement", _colour("text")),
]


def _mapping(texts: list[tuple[str, str]]) -> list[Json]:
    options = {
        str(value): {"text": text, "color": colour, "index": value} for value, (text, colour) in enumerate(texts)
    }
    return [{"type": "value", "options": options}]


class Dashboards:
    def __init__(self, site: str, uid: str, source: Json) -> None:
        self._site, self._uid, self._source, self._queries = site, uid, source, queries(site)

    def _panel(self, kind: str, title: str, query: str, place: tuple[int, int, int, int], **rest: Any) -> Json:
        form, alias = "table" if kind == "table" else "time_series", rest.pop("alias", "$col")
        return {
            "type": kind,
            "title": title,
            "datasource": self._source,
            "gridPos": dict(zip("xywh", place, strict=True)),
            "targets": [
                target(self._queries[query_name], self._source, form, alias) | {"refId": name}
                for name, query_name in zip("AB", [query, *rest.pop("beside", ())], strict=False)
            ],
            "fieldConfig": {"defaults": rest.pop("defaults", {}), "overrides": rest.pop("overrides", [])},
            **rest,
        }

    def _dashboard(self, name: str, panels: list[Json], alarms: str, variables: list[Json]) -> Json:
        columns = {"fromAnnotations": True, "textColumn": "message", "tagsColumn": "level,change"}
        of_the_source = {"refId": "Alarms", "rawQuery": True, "query": self._queries[alarms], **columns}
        annotation = {
            "name": "Alarms",
            "datasource": self._source,
            "enable": True,
            "iconColor": "red",
            "target": of_the_source,
        }
        return {
            "uid": f"{self._uid}-{name}",
            "title": f"{self._site}: {name}",
            "tags": ["deformon"],
            "schemaVersion": 39,
            "timezone": "utc",
            "graphTooltip": 1,
            "refresh": "1m",
            "time": {"from": "now-2d", "to": "now"},  # InfluxDB 3 Core refuses a query over more than three days
            "annotations": {"list": [annotation]},
            "templating": {"list": variables},
            "panels": [panel | {"id": number} for number, panel in enumerate(panels, 1)],
        }

    def overview(self) -> Json:
        levels = _mapping([("none", "green"), ("yellow", "yellow"), ("amber", "orange"), ("red", "red")])
        link = {"title": "Open", "url": f"/d/{self._uid}-channel?var-channel=${{__value.text:percentencode}}"}
        columns = [
            _override("level", {"mappings": levels, "custom.cellOptions": {"type": "color-text"}}),
            _override("channel", {"links": [link]}),
            _override("Time", {"custom.hidden": True}),
        ]
        alive = {"noValue": "DEAD", "mappings": _mapping([("not receiving", "red"), ("receiving", "green")])} | _colour(
            "red"
        )
        panels = [
            self._panel("stat", "Daemon", "alive", (0, 0, 5, 8), defaults=alive),
            self._panel("table", "Channels now", "states", (5, 0, 19, 8), overrides=columns),
            self._panel("timeseries", "Departure", "departures", (0, 8, _WIDTH, 9), alias="$tag_channel"),
            self._panel("timeseries", "Drivers", "drivers", (0, 17, _WIDTH, 7), alias="$tag_signal"),
            self._panel("table", "Alarms", "ledger", (0, 24, _WIDTH, 9)),
        ]
        return self._dashboard("overview", panels, "site alarms", [])

    def channel(self) -> Json:
        variable = {"type": "query", "name": "channel", "datasource": self._source, "refresh": 1}
        panels = [
            self._panel("timeseries", title, query, place, overrides=_BAND, beside=beside)
            for title, query, place, *beside in (
                ("Observed against the healthy structure, with its 95% band", "observed", (0, 0, _WIDTH, 10)),
                ("Departure: movement that the drivers do not explain", "departure", (0, 10, _WIDTH, 8)),
                ("Irreversible movement", "irreversible", (0, 18, 12, 8)),
                ("Its velocity a year, with two standard errors", "velocity", (12, 18, 12, 8)),
                ("Movement since the datum, and what the design allows", "movement", (0, 26, _WIDTH, 8), "designed"),
                ("Innovations, in standard deviations", "innovation", (0, 34, 12, 7)),
                ("Chi-square against its 95% bounds", "compatibility", (12, 34, 12, 7)),
            )
        ]
        return self._dashboard("channel", panels, "channel alarms", [variable | {"query": self._queries["channels"]}])
