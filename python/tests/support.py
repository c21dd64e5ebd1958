import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("oddsmith")
GRID = ROOT / "scenarios/smart_grid.odds"
RETRANSMIT = ROOT / "scenarios/retransmit.odds"

COIN = "param p = 0.5\nvar heads = bernoulli(p)\nproperty lucky = P=? [ heads ]"
# One trace in five hundred divides by zero at time 2.
RARE_FAULT = "var n = uniform_int(0, 499)\nafter 2 { n = div(1, n) }\nproperty fine = P=? [ G[0, 3] n >= 0 ]"
# More traces than any test lives to see.
ENDLESS = {"samples": 1e15, "seed": 1}


def command(*words):
    return subprocess.run([COMMAND, *map(str, words)], check=False, capture_output=True, text=True, timeout=120)


def command_json(*words):
    return untimed(json.loads(command(*words, "--json").stdout))


def untimed(result):
    """A result's JSON, less the one field that differs between two runs."""
    document = (
        result if isinstance(result, dict) else json.loads(json.dumps(result.to_dict()), parse_constant=lambda _: None)
    )
    return {name: value for name, value in document.items() if name != "seconds"}
