"""A site file and messages for the daemon's tests."""

import pandas as pd

from tests.adapters.commands import CHANNEL, campaign


def site_file(folder, port=None, mqtt="", rest="", channel=CHANNEL, name="bridge"):
    broker = f'[mqtt]\nport = {port}\ntopics = ["bridge/#"]\nreorder = "0.5s"\n{mqtt}\n' if port else ""
    (folder / "site.toml").write_text(f"[site]\nname = {name!r}\n{channel}\n{broker}{rest}\n")
    return folder / "site.toml"


def messages(folder):
    return pd.read_csv(campaign(folder / "readings.csv")).to_dict("records")


def has_read(last):
    return lambda status: status["channels"].get("tip", {}).get("last_reading") == last["time"]
