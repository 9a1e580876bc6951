"""The tutorial's commands print what it quotes."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.S)


def test_it_leads_from_a_file_to_an_accepted_movement(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = ["bash", "-ec", "".join(blocks("sh"))]
    said = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout
    assert [" ".join(quote.split()) in " ".join(said.split()) for quote in blocks("text")] == [True, True]
    (alarm,) = csv.DictReader((tmp_path / "results/alarms.csv").read_text().splitlines())
    assert (alarm["ending"], alarm["cleared"][:10]) == ("accepted", "2025-10-01")
