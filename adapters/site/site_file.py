"""The site file: a `Monitor`'s settings, and those of everything around it."""

import os
import tomllib
import unicodedata
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

import jmespath
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, ValidationInfo, model_validator

from adapters.errors import InputError, at
from adapters.site.reading import FileOptions, ReadOptions
from monitor.events import Level
from monitor.settings import (
    Action,
    ChannelSettings,
    Duration,
    GroupSettings,
    Name,
    PointSettings,
    ProfileSettings,
    Section,
    Settings,
    SignalSettings,
    StageSettings,
    nearest,
)
from monitor.settings.channel import Position

T = TypeVar("T")

LARGEST_SITE_FILE = 4 * 2**20
_MOMENTS = {
    "channel": ("learn_from", "learn_until"),
    "point": ("learn_from", "learn_until"),
    "profile": ("learn_from", "learn_until"),
    "action": ("time", "from", "until"),
    "recalibration": ("time",),
    "stage": ("from",),
}


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


def _expression(text: str) -> str:
    try:
        jmespath.compile(text)
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise ValueError(f'{text!r} is no JMESPath ({cause}). Put a name with "-" or "." in double quotes') from None
    return text


def _topic_filter(text: str) -> str:
    levels = text.split("/")
    if text.startswith("$share/"):
        raise ValueError("a shared subscription splits a sensor's readings between its members. Subscribe directly")
    if any(len(level) > 1 and {"#", "+"} & set(level) for level in levels) or "#" in levels[:-1] or "\0" in text:
        raise ValueError(f'"{text}" is no topic filter: "+" stands for one whole level, and "#" for all that follow')
    return text


def _server(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.password or parts.query:
        raise ValueError("the address may hold no credentials or query: use username with password_env, or token_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('write the address like "http://127.0.0.1:8086"')
    return url.rstrip("/")


Place = Annotated[Path, AfterValidator(_beside_the_file)]
Expression = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_expression)]
TopicFilter = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_topic_filter)]


def secret(variable: str | None, file: Path | None) -> str | None:
    """Secrets are read when they are needed, and are never part of the settings."""
    if variable:
        if not (value := os.environ.get(variable)):
            raise InputError("the environment variable that a key ending in _env names is not set")
        return value
    try:
        return file.read_text("utf-8-sig").strip() if file else None
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"the secret in {file} cannot be read: {getattr(error, 'strerror', 'it is not UTF-8')}"
        ) from None


class SiteSection(ReadOptions):
    name: Name
    state_dir: Place = Field(Path("state"), validate_default=True)
    files: tuple[Place, ...] = ()


class MapSection(Section):
    """Where in which messages a signal's value is."""

    signal: Name
    value: Expression = "@"
    topic: TopicFilter = "#"
    when: Expression | None = None
    time: Expression | None = None
    scale: float = 1.0
    offset: float = 0.0

    @property
    def recasts(self) -> bool:
        """Whether its readings may differ from the values that are sent under its signal's name."""
        return self.scale != 1 or bool(self.offset or self.when)


class MqttSection(Section):
    host: Name = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65535)
    topics: tuple[TopicFilter, ...] = Field(min_length=1)
    version: Literal["5", "3.1.1"] = "5"
    client_id: Name | None = None
    username: str | None = None
    password_env: str | None = None
    password_file: Place | None = None
    tls: bool = False
    ca_file: Place | None = None
    cert_file: Place | None = None
    key_file: Place | None = None
    reorder: Duration = Settings.model_fields["reorder"].default
    driver_wait: Duration = Settings.model_fields["driver_wait"].default
    commands: bool = False
    map: tuple[MapSection, ...] = ()

    @property
    def secure(self) -> bool:
        return (
            self.tls
            or bool(self.ca_file or self.cert_file)
            or (self.port == 8883 and "tls" not in self.model_fields_set)
        )

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.secure else 1883)


class InfluxSection(Section):
    url: Annotated[str, AfterValidator(_server)]
    database: Name | None = None
    bucket: Name | None = None
    org: Name | None = None
    username: str | None = None
    password_env: str | None = None
    password_file: Place | None = None
    token_env: str | None = None
    token_file: Place | None = None
    ca_file: Place | None = None

    @model_validator(mode="after")
    def _one_api(self) -> Self:
        if bool(self.database) == bool(self.bucket) or bool(self.bucket) != bool(self.org):
            raise ValueError("give database for the 1.x API, or bucket and org for the 2.x API")
        return self


class SecretAddress(Section):
    url_env: str | None = None
    url_file: Place | None = None

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if bool(self.url_env) == bool(self.url_file):
            raise ValueError("give url_env or url_file: the variable or the file that holds the address")
        return self


class NotifySection(SecretAddress):
    """One Apprise address. With `after`, it hears only of what has gone unacknowledged for so long."""

    name: Name = "people"
    least_level: Level = "yellow"
    group_for: Duration = timedelta(seconds=10)
    after: Duration = timedelta(0)
    repeat: Duration | None = None


class HeartbeatSection(SecretAddress):
    every: Duration = Field(timedelta(minutes=5), ge=timedelta(seconds=1))


class WatchSection(Section):
    """Patterns of files, in which `*` and `?` stand for any text and any character, and `**` for any folders."""

    files: tuple[Place, ...] = Field(min_length=1)
    every: Duration = Field(timedelta(seconds=2), ge=timedelta(seconds=0.1))


class StoreSection(Section):
    max_size_mb: float = Field(4000, ge=1)


class PlanSection(Section):
    """The site's own drawing, with north up, and the positions of two of its corners."""

    drawing: Place
    south_west: Position
    north_east: Position

    @model_validator(mode="after")
    def _upright(self) -> Self:
        if any(low >= high for low, high in zip(self.south_west, self.north_east, strict=True)):
            raise ValueError("each corner is [east, north], and north_east must be the larger in both")
        return self


class ConsoleSection(Section):
    """Where people reach `deformon serve`, for the links in notifications."""

    url: Annotated[str, AfterValidator(_server)]


class AgsSignal(Section):
    """By default its location is the site, and its instrument has the signal's name."""

    location: Name | None = None
    instrument: Name | None = None
    distance: float | None = None  # m
    type: Name = "RDNG"


class AgsSection(Section):
    """What a contract calls things, in an AGS4 export."""

    project: Name | None = None
    producer: Name = "Not stated"
    recipient: Name = "Not stated"
    signal: dict[str, AgsSignal] = Field(default_factory=dict)


class Site(Section):
    site: SiteSection
    channel: tuple[ChannelSettings, ...] = ()
    point: tuple[PointSettings, ...] = ()
    profile: tuple[ProfileSettings, ...] = ()
    ags: AgsSection = AgsSection()
    plan: PlanSection | None = None
    console: ConsoleSection | None = None
    signal: dict[str, SignalSettings] = Field(default_factory=dict)
    group: tuple[GroupSettings, ...] = ()
    stage: tuple[StageSettings, ...] = ()
    action: tuple[Action, ...] = ()
    mqtt: MqttSection | None = None
    file: tuple[FileOptions, ...] = ()
    watch: WatchSection | None = None
    influx: InfluxSection | None = None
    notify: tuple[NotifySection, ...] = ()
    heartbeat: HeartbeatSection | None = None
    store: StoreSection = StoreSection()

    @property
    def settings(self) -> Settings:
        waits = {"reorder": self.mqtt.reorder, "driver_wait": self.mqtt.driver_wait} if self.mqtt else {}
        tables = {"signals": self.signal, "groups": self.group, "stages": self.stage, "actions": self.action}
        watched = {"channels": [*map(self._with_unit, self.channel)], "points": self.point, "profiles": self.profile}
        return Settings.model_validate({"site": self.site.name} | watched | tables | waits)

    def _with_unit(self, channel: ChannelSettings) -> ChannelSettings:
        """A calculated response has the unit of its signal."""
        signal = self.signal.get(channel.response)
        if "unit" in channel.model_fields_set or not (signal and signal.formula and signal.unit):
            return channel
        return channel.model_copy(update={"unit": signal.unit})

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if not (self.channel or self.point or self.profile):
            raise ValueError("there is nothing to watch: add a [[channel]], a [[point]] or a [[profile]]")
        try:
            signals = self.settings.signal_names
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        for entry in self.mqtt.map if self.mqtt else ():
            if entry.signal not in signals:
                raise ValueError(f'[[mqtt.map]]: no channel uses "{entry.signal}".{nearest(entry.signal, signals)}')
        if len({entry.name for entry in self.notify}) < len(self.notify):
            raise ValueError("give each [[notify]] a name of its own")
        return self


def load_site(path: Path) -> Site:
    with at(str(path)):
        return parse_site(read_site(path), path.parent)


def read_site(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_SITE_FILE + 1)
        if len(text) > LARGEST_SITE_FILE:
            raise InputError(f"a site file may hold {LARGEST_SITE_FILE >> 20} MB. Is this a file of readings?")
        return tomllib.loads(unicodedata.normalize("NFC", text).replace("\u00a0", " "))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("it is not saved as UTF-8, which TOML asks for. Save it again in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'this is not TOML: {error}. Text needs straight quotes, as in name = "tip"') from None
    except RecursionError:
        raise InputError("its lists or tables are nested too deeply") from None


def parse_site(given: dict[str, Any], folder: Path) -> Site:
    """A time without a zone is in the site's `timezone`."""
    try:
        site = Site.model_validate(given, context={"folder": folder})
        signals = {name: _zoned(signal, site.site) for name, signal in given.get("signal", {}).items()}
        return Site.model_validate(_zoned(given, site.site) | {"signal": signals}, context={"folder": folder})
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _zoned(table: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    return table | {
        key: [entry | {name: local(entry[name], options) for name in names if entry.get(name)} for entry in table[key]]
        for key, names in _MOMENTS.items()
        if key in table
    }


def local(value: str | date, options: ReadOptions) -> datetime:
    moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=options.zone)


def validated(kind: type[T], value: Any, option: str = "") -> T:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{option}: {explain(error)}" if option else explain(error)) from None


def explain(error: ValidationError) -> str:
    """Each fault with its place. No value is repeated unless a message of ours chose to, since it may be a secret."""
    lines: list[str] = []
    for fault in error.errors():
        place = "".join(f" {part + 1}" if isinstance(part, int) else f", {part}" for part in fault["loc"]).lstrip(", ")
        cause = fault["msg"].removeprefix("Value error, ").replace("Field required", "is missing")
        if fault["type"] == "tuple_type":
            cause = f"must be a list: write [[{place}]] for a table, or put the value in [brackets]"
        if not (fault["type"] == "too_short" and lines):
            lines.append(f"{place}: {cause}" if place else cause)
    return "\n  ".join(list(dict.fromkeys(lines))[:10])
