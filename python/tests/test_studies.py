"""Python and the command line build the same request and read the same result."""

import doctest
import math
import pickle
import shutil
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import _keywords, _native
from support import COIN, GRID, RETRANSMIT, ROOT, command, command_json, untimed

POINTS = ROOT / "scenarios/railway_points.odds"
NET = ROOT / "scenarios/conflict.ipn"
DIE = """dtmc
const double p;
module flip
  s : [0..2] init 0;
  [] s=0 -> p : (s'=1) + 1-p : (s'=2);
endmodule
rewards "steps" true : 1; endrewards
"""


def test_an_estimate_covers_the_closed_form():
    text = "param r = 1.0; var up = false; rate r { up = true }; property soon = P=? [ F[0, 1] up ]"
    soon = oddsmith.loads(text).check(params={"r": 2}, seed=3, confidence=0.9999)["soon"]
    assert soon.lower < 1 - math.exp(-2) < soon.upper
    assert soon.estimate == pytest.approx(soon.successes / soon.samples)


@pytest.mark.parametrize(
    ("path", "keywords", "options"),
    [
        (GRID, {"params": {"delivery": 0.97}, "samples": 2e2}, "--set delivery=0.97 --samples 200"),
        (GRID, {"properties": "tracking", "trace": 4, "paired": True}, "--property tracking --trace 4 --paired"),
        (RETRANSMIT, {"half_width": 0.03, "confidence": 0.9}, "--half-width 0.03 --confidence 0.9"),
        (RETRANSMIT, {"method": "zuliani", "prior": (2, 3)}, "--method zuliani --prior 2,3"),
        (RETRANSMIT, {"relative": 0.1, "bayes_factor": 50, "threads": 1}, "--relative 0.1 --bayes-factor 50"),
        (
            ROOT / "scenarios/feeder.odds",
            {"properties": ["energy"], "half_width": 100, "tolerance": 1e-6},
            "--property energy --half-width 100 --tolerance 1e-6",
        ),
        (POINTS, {"engine": "explicit", "seed": None}, "--engine explicit"),
        (POINTS, {"engine": "sat", "depth": 2}, "--engine sat --depth 2"),
        (NET, {}, ""),
    ],
)
def test_a_check_is_the_command_lines(path, keywords, options):
    report = oddsmith.load(path).check(**{"seed": 3} | keywords)
    words = ["check", path, "--seed", report.seed, *options.split()]
    assert untimed(report) == command_json(*words)
    assert report.exit_code == command(*words).returncode


def test_every_option_has_a_keyword():
    fields, options = _native.defaults()
    names = {*fields, *options, *options["precision"], *options["exhaustive"]}
    names |= {f"max_{name}" for name in options["limits"]}
    groups, set_otherwise = {"precision", "exhaustive", "limits"}, {"scenario", "property_file", "files", "rows"}
    keywords = _keywords.Checking.__annotations__.keys() - {"progress", "executor", "slots"}
    assert names - groups - set_otherwise - {"absolute", "backend"} == keywords


def test_a_sweep_is_the_command_lines(tmp_path):
    sweep = oddsmith.load(RETRANSMIT).sweep(vary={"delivery": [1, 0.45, 0.2]}, seed=3, out=tmp_path / "python.csv")
    words = ["sweep", RETRANSMIT, "--vary", "delivery=1,0.45,0.2", "--seed", 3, "--out", tmp_path / "command.csv"]
    assert untimed(sweep) == command_json(*words)
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
    pd.testing.assert_frame_equal(sweep.to_pandas(), pd.read_csv(tmp_path / "command.csv"), rtol=1e-14)
    assert list(sweep.to_pandas()["estimate"]) == [row.estimate for row in sweep.results]


def test_a_sweep_of_the_command_line_resumes(tmp_path):
    out = tmp_path / "out.csv"
    first = command_json("sweep", RETRANSMIT, "--vary", "delivery=0..1:0.5", "--out", out)
    again = oddsmith.load(RETRANSMIT).sweep({"delivery": np.linspace(0, 1, 3)}, out=out)
    assert (again.resumed, again.seed, untimed(again)["results"]) == (3, first["seed"], first["results"])
    with pytest.raises(oddsmith.InputError, match="other settings"):
        oddsmith.load(RETRANSMIT).sweep({"delivery": [1]}, out=out)
    assert oddsmith.load(RETRANSMIT).sweep({"delivery": [1]}, out=out, overwrite=True).resumed == 0


def test_a_solution_is_the_command_lines():
    solution = oddsmith.load(RETRANSMIT).solve({"delivery": (0, 1)}, properties="mostly", width=0.05, seed=1)
    options = ["--vary", "delivery=0..1", "--property", "mostly", "--width", 0.05, "--seed", 1]
    assert untimed(solution) == command_json("solve", RETRANSMIT, *options)
    tests = solution.to_pandas()
    assert set(tests[tests["delivery"] >= solution.bracket.upper]["verdict"]) == {"holds"}
    assert set(tests[tests["delivery"] <= solution.bracket.lower]["verdict"]) == {"violated"}


@pytest.mark.parametrize("paired", [True, False])
def test_a_comparison_is_the_command_lines(paired):
    found = oddsmith.load(RETRANSMIT).compare(a={"delivery": 0.3}, b={"delivery": 0.4}, paired=paired, seed=1)
    options = ["--a", "delivery=0.3", "--b", "delivery=0.4", "--seed", 1, *([] if paired else ["--unpaired"])]
    assert untimed(found) == command_json("compare", RETRANSMIT, *options)
    assert found.to_pandas().set_index("property").loc["heard", "lower"] == found["heard"].lower


def test_two_models_are_compared():
    lucky = oddsmith.loads(COIN).compare(oddsmith.loads(COIN.replace("0.5", "0.7")), seed=1, confidence=0.999)["lucky"]
    assert lucky.lower < 0.2 < lucky.upper


def test_a_trace_is_the_command_lines(tmp_path):
    show = ["supply > 500", "generator.ramp"]
    trace = oddsmith.load(GRID).simulate(300, seed=1, trace=3, show=show, log=True)
    files = ["--out", tmp_path / "values.csv", "--log", tmp_path / "log.csv"]
    options = ["--until", 300, "--seed", 1, "--trace", 3, "--show", ",".join(show)]
    assert untimed(trace) == command_json("simulate", GRID, *options, *files)
    for frame, name in [(trace.to_pandas(), "values.csv"), (trace.log_to_pandas(), "log.csv")]:
        written = pd.read_csv(tmp_path / name)
        pd.testing.assert_frame_equal(frame, written, check_dtype=False, rtol=1e-14)
    assert trace.to_pandas()["supply > 500"].dtype == bool


def test_modes_are_categories():
    frame = oddsmith.load(RETRANSMIT).simulate(params={"delivery": 1}, seed=1).to_pandas()
    assert list(frame["receiver"].cat.categories) == ["Waiting", "Done", "(dead)"]
    assert list(frame["receiver"].iloc[[0, -1]]) == ["Waiting", "Done"]


def test_a_counterexample_can_be_read():
    released = oddsmith.load(POINTS).check()["released"]
    assert (released.verdict, released.counterexample.steps[-1].time) == ("violated", 3)


def test_prism_comes_from_a_file_or_from_text(tmp_path):
    (tmp_path / "die.pm").write_text(DIE)
    (tmp_path / "die.props").write_text('"won": P=? [ F s=1 ];')
    expected = command_json("check", tmp_path / "die.pm", tmp_path / "die.props", "--set", "p=0.25", "--seed", 1)
    assert expected["results"][0]["lower"] < 0.25 < expected["results"][0]["upper"]
    properties = tmp_path / "die.props"
    for model in (oddsmith.load(tmp_path / "die.pm", properties), oddsmith.loads(DIE, properties, format="prism")):
        assert untimed(model.check(params={"p": 0.25}, seed=1)) == expected


def test_jani_and_nets_come_from_text():
    jani = """{"jani-version": 1, "name": "m", "type": "dtmc",
        "variables": [{"name": "won", "type": "bool", "initial-value": false}],
        "automata": [{"name": "a", "locations": [{"name": "l"}, {"name": "end"}], "initial-locations": ["l"],
            "edges": [{"location": "l", "destinations": [
                {"location": "end", "probability": {"exp": 0.25}, "assignments": [{"ref": "won", "value": true}]},
                {"location": "end", "probability": {"exp": 0.75}}]}]}],
        "system": {"elements": [{"automaton": "a"}]}}"""
    [won] = oddsmith.loads(jani, format="jani").check(formulas="P=? [ F won ]", seed=1).results
    assert won.lower < 0.25 < won.upper
    from_text, from_file = (
        model.check() for model in (oddsmith.loads(NET.read_text(), format="ipn"), oddsmith.load(NET))
    )
    assert from_text.to_pandas().equals(from_file.to_pandas())


@pytest.mark.parametrize(
    ("declared", "value", "test"),
    [
        ("0.5", np.float64(0.25), "x == 0.25"),
        ("0.5", np.float32(0.25), "x == 0.25"),
        ("0.5", 0.1 + 0.2, "x == 0.1 + 0.2"),
        ("0.5", 1e-300, "x == 1e-300"),
        ("0.5", 1e22, "x == 1e22"),
        ("0.5", -math.inf, "x < -1e300"),
        ("0.5", "PI / 2", "x == PI / 2"),
        ("0.5", Fraction(1, 4), "x == 0.25"),
        ("1", np.int64(7), "x == 7"),
        ("1", np.float64(7), "x == 7"),
        ("false", np.True_, "x"),
        ("[0.5, 0.5]", np.array([1, 2.5]), "sum(x) == 3.5"),
    ],
)
def test_a_param_takes_python_values(declared, value, test):
    model = oddsmith.loads(f"param x = {declared}")
    assert model.check(params={"x": value}, formulas=f"P=? [ {test} ]", samples=np.int32(1)).results[0].successes == 1


def test_the_values_of_a_sweep_keep_their_types():
    model = oddsmith.loads("param x = 0.5; param n = 1; param on = true; property NA = P=? [ on && x < n ]")
    frame = model.sweep({"x": [-math.inf, 2.5], "n": "1..3:2", "on": pd.Series([True])}, samples=1).to_pandas()
    assert frame[["x", "n", "on", "property", "successes"]].to_dict("list") == {
        "x": [-math.inf, -math.inf, 2.5, 2.5],
        "n": [1, 3, 1, 3],
        "on": [True] * 4,
        "property": ["NA"] * 4,
        "successes": [1, 1, 0, 1],
    }


def test_a_model_keeps_its_files(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    monkeypatch.chdir(tmp_path)
    model = pickle.loads(pickle.dumps(oddsmith.load("scenarios/feeder.odds")))
    shutil.rmtree(tmp_path / "scenarios")
    expected = command_json("check", ROOT / "scenarios/feeder.odds", "--samples", 20, "--seed", 1)
    assert untimed(model.check(samples=20, seed=1)) == expected


def test_results_are_pickled():
    model = oddsmith.load(RETRANSMIT)
    endless = oddsmith.loads(DIE, format="prism").check(params={"p": 0.5}, formulas="R=? [ F s=1 ]")
    assert endless.results[0].estimate == math.inf
    for result in [
        endless,
        oddsmith.load(POINTS).check(),
        model.simulate(log=True),
        model.sweep({"delivery": [0.2, 0.8]}),
        model.solve({"delivery": (0, 1)}, properties="mostly", width=0.2, seed=1),
        model.compare(b={"delivery": 0.5}),
    ]:
        copy = pickle.loads(pickle.dumps(result))
        assert (type(copy), repr(copy), copy.to_dict()) == (type(result), repr(result), result.to_dict())
        assert copy.to_pandas().equals(result.to_pandas())
    assert pickle.loads(pickle.dumps(endless.results)) == endless.results


def test_the_package_s_example_runs():
    failed, attempted = doctest.testmod(oddsmith)
    assert failed == 0 < attempted


def test_a_rare_event_is_split_and_its_witness_replayed():
    model = oddsmith.loads("var n = 0; rate 1 { n += 1 }; property many = P=? [ F[0, 1] n >= 9 ]")
    result = model.check(relative=0.3, confidence=0.999, seed=1, score="n")["many"]
    assert result.lower < 1.1252e-6 < result.upper < 2e-6
    witness = result.splitting.witness
    trace = model.simulate(seed=1, trace=witness.trace, forks=witness.forks)
    assert trace.to_pandas()["n"].max() >= 9
    assert model.check(samples=10, seed=1)["many"].splitting is None
