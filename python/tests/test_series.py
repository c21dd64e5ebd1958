"""A series comes from NumPy or pandas as it would from a file."""

import numpy as np
import pandas as pd
import pytest

import oddsmith
from support import ROOT, untimed

TIMES, VALUES = np.array([0, 30, 60, 90]), np.array([1.5, 2.25, 4.125, 1 / 3])
DATES = pd.date_range("2024-03-31 01:00", periods=4, freq="30min", tz="Europe/Berlin")


def readings(data, times, options='unit: "min", decimal: ","'):
    model = oddsmith.loads(f'series load = csv("absent.csv", time: "t", value: "kw", {options})')
    trace = model.simulate(0, data=data and {"load": data[0]}, show=[f"load({time})" for time in times])
    return list(trace.to_pandas().iloc[0, 1:])


@pytest.mark.parametrize(
    "data",
    [
        (TIMES, VALUES),
        (list(TIMES), pd.Series(VALUES, index=[9, 8, 7, 6])),
        np.column_stack([TIMES, VALUES]),
        pd.Series(VALUES, index=TIMES),
        pd.DataFrame({"when": TIMES, "what": VALUES}),
        pd.DataFrame({"what": VALUES}, index=DATES),
        pd.DataFrame({"when": DATES, "what": VALUES}),
        (np.datetime64("2024-01-01T23:00") + TIMES.astype("timedelta64[m]"), VALUES),
        pd.Series(VALUES, index=pd.to_timedelta(TIMES, unit="min")),
        pd.Series(VALUES, index=pd.period_range("2024-01-01", periods=4, freq="30min")),
    ],
)
def test_times_and_values_arrive_exactly(data):
    assert readings([data], [0, 29, 30, 60, 119]) == list(VALUES[[0, 0, 1, 2, 3]])


def test_values_alone_are_one_time_unit_apart():
    assert readings([VALUES], [0.5, 2]) == [1.5, 4.125]
    assert readings([[1.234, 2.345]], [0, 1]) == [1.234, 2.345]


def test_the_declared_options_apply():
    gap = pd.Series([np.nan, 1, np.nan, 3], index=[0, 1, 2, 3])
    assert readings([gap], [2], 'interpolate: "linear", missing: "skip"') == [2]
    assert readings([(TIMES, VALUES)], [150], "repeat: true") == [2.25]
    local = pd.Series(VALUES, index=DATES.tz_localize(None))
    assert readings([local], [1], 'unit: "h", zone: "Europe/Berlin"') == [4.125]


def test_a_frame_gives_what_its_file_gives():
    model, day = oddsmith.load(ROOT / "scenarios/feeder.odds"), ROOT / "scenarios/data/synthetic_day.csv"
    frame = pd.read_csv(day, comment="#")
    solar = frame["solar_kw"].set_axis(pd.to_timedelta(frame["time"] + ":00"))
    own, given, dark = (
        untimed(model.check(data=data, samples=20, seed=1)) for data in ({}, {"solar": solar}, {"solar": 0 * solar})
    )
    assert own == given != dark


def test_a_file_that_is_named_in_a_call_is_read_afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "load.csv").write_text("0,1\n1,1\n")
    model = oddsmith.loads('series load = csv("load.csv", time: 1, value: 2)\nsignal kw = load(0)')
    (tmp_path / "load.csv").write_text("0,2\n1,2\n")
    assert [model.simulate(0, data=data).to_pandas()["kw"][0] for data in ({}, {"load": "load.csv"})] == [1, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot read `absent.csv`"),
        ([pd.Series([1, 2, 3], index=[0, 2, 1])], "given for `load`, row 3: the time `1` is not later than `2`"),
        ([[np.nan, 1, 2]], "row 1: the value cell is empty"),
        ([[1, np.inf, 2]], "row 2: the value `inf`"),
        ([[1]], "needs two rows"),
        ([[]], "0 columns"),
        ([np.ones((2, 3))], "have 3 columns"),
        ([pd.Series([1, 2], index=pd.MultiIndex.from_tuples([(0, 0), (1, 1)]))], "several levels"),
        ([pd.Series(VALUES, index=DATES)], "needs a unit"),
    ],
)
def test_bad_data_are_refused(data, message):
    with pytest.raises(oddsmith.InputError, match=message):
        readings(data, [0], "repeat: false")
