"""The real records: what is watched in each, when it is taken to be healthy, and its known events."""

from typing import NamedTuple

import pandas as pd


class Watched(NamedTuple):
    """`dates` are the baseline's start and end, and the end of the quiet. `event` is its date, and days allowed."""

    file: str
    response: str
    drivers: list[str]
    dates: str
    event: tuple[str, float] | None = None

    @property
    def times(self):
        return [pd.Timestamp(date, tz="UTC") for date in self.dates.split()]

    @property
    def is_young(self):
        start, until, _ = self.times
        return (until - start).days < 360


def _dams():
    lake = ["level_m", "temp_b_c"]
    for name in ("cb2_mm", "cb3_mm", "crack_c4c5_mm"):
        yield Watched("arch_dam", name, lake, "2000 2003 2013")
    for name, event in {"pzcb2_m": None, "pzcb3_m": ("2008-09-10", 45), "seepage_l_min": None}.items():
        yield Watched("arch_dam", name, [*lake, "rain_mm"], "2000 2003 2008-02-01", event)
    dates = "2015-05-01 2018-05-01 2021-06-30"
    yield Watched("trial/moehne", "pendulum_radial_mm", ["level_m", "temp_c"], dates)
    dates = "2015-03-01 2017-03-01 2017-12-28"
    yield Watched("trial/cadia", "failure_area_mm", ["whole_facility_mm"], dates, ("2018-01-08", 60))


def _slopes():
    for file, name, drivers, dates, event in (
        ("landslide", "toe_e5_c_cm", ["rain_mm"], "2011-07-01 2013-07-01 2017-02-05", ("2017-02-08", 10)),
        ("landslide_b", "mid_e2_b_cm", ["rain_mm"], "2006-07-01 2009 2011-03-01", ("2011-03-15", 12)),
        ("cut_slope", "tp07_mm", ["rain_mm"], "2021-04-09 2022-10-01 2023-02-21", ("2023-03-15", 14)),
        ("achoma", "displacement_m", [], "2017-11-27 2019-10-07 2020-03-20", ("2020-03-21", 88)),
        ("chambon", "c15_horizontal_mm", [], "2015-06-07 2015-06-19 2015-06-19", ("2015-06-19", 13)),
    ):
        yield Watched(f"trial/{file}", name, drivers, dates, event)
    rock = ["sensor_c", "rock25_c", "rock75_c"]
    for face, end, event in (
        ("", "2022-03-12", ("2022-03-13", 3)),
        ("_b", "2021-12-31", None),
        ("_c", "2022-02-28", None),
    ):
        yield Watched(f"trial/rock_face{face}", "crack_mm", rock, f"2021-07-01 2021-09-01 {end}", event)


def _groundwater():
    for well in ("davos", "gossau", "kestenholz", "lamone"):
        yield Watched("trial/wells", f"{well}_m", [f"{well}_rain_mm", f"{well}_air_c"], "1990 1995 2006")
    weather = ["air_c", "precip_mm", "runoff_mm"]
    for hole, end, event in (("kh0206", "2023", None), ("kh0112", "2017-09-20", ("2017-09-30", 14))):
        yield Watched("trial/rockslide", f"{hole}_water_m", weather, f"2014 2017 {end}", event)


def _stations():
    for station, end in {"pord": "2012-10-24", "codr": "2018", "mpra": "2018"}.items():
        for axis in ("east", "north", "up"):
            event = ("2012-10-25", 30) if station == "pord" and axis != "up" else None
            yield Watched("trial/gnss_friuli", f"{station}_{axis}_mm", [], f"2007-06-01 2010-06-01 {end}", event)
    for file, names in {"": "g001 g019 g039 g073 j260 j490", "_b": "g008 i081 j089 j460 j861 z101"}.items():
        for station in names.split():
            quake = None if station == "j861" else ("2011-03-11", 7)
            yield Watched(f"trial/gnss_japan{file}", f"{station}_east_mm", [], "2009 2010-03-01 2011-03-10", quake)


def _buildings():
    for mode in (1, 3, 4):
        yield Watched("trial/palace", f"f{mode}_hz", [], "2017-07-05 2018-07-05 2019-08-25")
    for gauge, end, event in ((3, "03-15", ("2025-03-17 12:00", 1.1)), (7, "07-11", None), (8, "07-11", None)):
        dates = f"2025-01-25 2025-03-15 2025-{end}"
        yield Watched("cracks", f"crack{gauge}_mm", [f"temp{gauge}_c"], dates, event)
    for crack in ("101", "201", "407", "605", "701", "806"):
        masonry = [f"temp_tm{crack[0]}01_c", f"temp_tm{crack[0]}03_c"]
        yield Watched("trial/florence_dome", f"crack_df{crack}_mm", masonry, "2014 2014-09-01 2015")


def _bridges():
    for mode, days in {1: None, 2: 14, 3: 35, 4: 35}.items():
        drivers, damage = ["temp_deck_top_c", "temp_air_c"], days and ("1998-05-30 16:00", days)
        yield Watched("trial/z24", f"f{mode}_hz", drivers, "1997-11-11 1998-05-02 1998-05-30", damage)
    for name in ("joint_l1", "joint_l13", "bearing_l3", "bearing_l11"):
        freed = ("2023-02-24 12:00", 14) if name in ("joint_l1", "bearing_l3") else None
        yield Watched("trial/wanzhou", f"{name}_mm", ["temp_air_c"], "2023 2023-02-10 2023-02-24", freed)
    for gauge in range(1, 7):
        dates = "2024 2024-08-01 2024-10-01"
        yield Watched("trial/nansanhuan_3", f"strain_r{gauge}_ue", [f"temp_r{gauge}_c"], dates)
    parts = {f"tilt_pier{pier}_{axis}_deg": f"pier{pier}" for pier in "01" for axis in "xy"}
    for bridge, dates in {"lanhe": "2026-01-29 2026-01-31T12:00", "gaoxinsha": "2026-02-07 2026-03-19"}.items():
        for name, part in (parts | {"bearing_1_mm": "girder", "strain_1_ue": "girder"}).items():
            event = ("2026-01-31 15:00", 3) if (bridge, name) == ("lanhe", "tilt_pier1_y_deg") else None
            drivers = [f"temp_{part}_c", "temp_air_c"]
            yield Watched(f"trial/nansha_{bridge}", name, drivers, f"2026-01-10 {dates}", event)
    for name in ("tilt_11m_mm_m", "tilt_19m_mm_m"):
        yield Watched("trial/openlab", name, [], "2024-02-22 2024-03-15 2024-03-17", ("2024-03-18", 7))


CHANNELS = [*_dams(), *_slopes(), *_groundwater(), *_stations(), *_buildings(), *_bridges()]
