"""Errors are exceptions with the command line's message, and what a result lacks is a warning."""

import pickle

import pytest

import oddsmith
from support import COIN, ENDLESS, RARE_FAULT, command


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("var level = = 0", oddsmith.InputError),
        ("var level = 0\nproperty p = P=? [ levle > 0 ]", oddsmith.InputError),
        (RARE_FAULT, oddsmith.ModelFault),
        ("var n = 0; after 1 { n = div(1, n) }; property p = LTL [ G n >= 0 ]", oddsmith.ModelFault),
    ],
)
def test_the_message_is_the_command_lines(tmp_path, text, kind):
    path = tmp_path / "model.odds"
    path.write_text(text)
    with pytest.raises(kind) as raised:
        oddsmith.load(path).check(seed=1, samples=1e5)
    assert "^" in str(raised.value)
    assert f"error: {raised.value}\n" == command("check", path, "--seed", 1, "--samples", "1e5").stderr


def test_a_fault_replays_with_the_trace_up_to_it():
    model = oddsmith.loads(RARE_FAULT)
    with pytest.raises(oddsmith.ModelFault) as found:
        model.check(samples=1e5)
    with pytest.raises(oddsmith.ModelFault) as replayed:
        model.simulate(seed=found.value.seed, trace=found.value.trace)
    copy = pickle.loads(pickle.dumps(replayed.value))
    assert (str(copy), copy.trace) == (str(found.value), found.value.trace)
    assert list(copy.partial.to_pandas().iloc[0]) == [0, 0]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda coin: coin.check(halfwidth=0.1), TypeError, "did you mean `half_width`"),
        (lambda coin: coin.check(property="lucky"), TypeError, "did you mean `properties`"),
        (lambda coin: coin.check(p=0.1), TypeError, "params={'p'"),
        (lambda coin: coin.simulate(untill=1), TypeError, "did you mean `until`"),
        (lambda coin: coin.simulate(samples=1), TypeError, r"simulate\(\) has no keyword `samples`"),
        (lambda coin: coin.check(seed="one"), TypeError, "invalid `seed`"),
        (lambda coin: coin.check(seed=-1), TypeError, "invalid `seed`"),
        (lambda coin: coin.check(samples=2.5), TypeError, "invalid `samples`"),
        (lambda coin: coin.check(method="bays"), TypeError, "invalid `method`.*`bayes`"),
        (lambda coin: coin.check(executor="tcp://127.0.0.1:1"), TypeError, "Dask Client"),
        (lambda coin: coin.check(prior=(1, "two")), TypeError, "invalid `prior`"),
        (lambda coin: coin.check(data=[1, 2]), TypeError, "`data` takes a dict"),
        (lambda coin: coin.check(confidence=95), oddsmith.InputError, "confidence"),
        (lambda coin: coin.check(params={"q": 1}), oddsmith.InputError, "no param `q`"),
        (lambda coin: coin.check(data={"load": [1, 2]}), oddsmith.InputError, "no series `load`"),
        (lambda coin: coin.check(properties="luky"), oddsmith.InputError, "did you mean `lucky`"),
        (lambda coin: coin.check()["luky"], KeyError, r"choose from \['lucky'\]"),
        (lambda coin: coin.sweep({"p": "0.1..0.5"}), oddsmith.InputError, "give the range a step"),
        (lambda coin: coin.sweep({"p": []}), oddsmith.InputError, "has no values"),
        (lambda coin: coin.solve({"p": [0, 0.5, 1]}), oddsmith.InputError, "between two ends"),
        (lambda coin: coin.compare(), oddsmith.InputError, "the same"),
        (lambda coin: coin.compare({"p": 1}), TypeError, "as `a=` and `b=`"),
        (lambda coin: coin.check().plot().save("plot.pdf"), oddsmith.InputError, "ends in"),
        (lambda _: oddsmith.load("absent.odds"), oddsmith.InputError, "cannot read `absent.odds`"),
        (lambda _: oddsmith.loads("", format="smv"), oddsmith.InputError, "no format `smv`"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, kind, message):
    with pytest.raises(kind, match=message):
        call(oddsmith.loads(COIN))


def test_a_time_limit_gives_what_is_known():
    with pytest.warns(oddsmith.PartialResultWarning, match="time limit") as warned:
        report = oddsmith.loads(COIN).check(time_limit=0.05, **ENDLESS)
    assert (report.stopped.reason, report["lucky"].complete, report.exit_code) == ("time_limit", False, 3)
    assert warned[0].filename == __file__


def test_a_limit_on_a_trace_is_told():
    model = oddsmith.loads("param n = 1; var x = 0; every 1 { x += n }; property p = P>=0.5 [ G[0, 1e6] x >= 0 ]")
    for study in (model.check, model.simulate):
        with pytest.warns(oddsmith.PartialResultWarning, match="every 1"):
            assert study(max_steps=10).exit_code == 3
    with pytest.raises(oddsmith.Stopped):
        model.solve({"n": (-5, 5)}, max_steps=10)


def test_a_log_that_was_not_kept_is_told():
    with pytest.warns(UserWarning, match="log=True"):
        assert oddsmith.loads(RARE_FAULT).simulate(1).log_to_pandas().empty


def test_a_refused_property_is_told(tmp_path):
    (tmp_path / "both.props").write_text('"steady": S=? [ up ];\n"ever": P=? [ F up ];')
    text = "dtmc module m up : bool init false; [] true -> (up'=true); endmodule"
    with pytest.warns(oddsmith.PartialResultWarning, match="steady"):
        report = oddsmith.loads(text, tmp_path / "both.props", format="prism").check()
    assert ([result.property for result in report.results], report.refused[0].property) == (["ever"], "steady")
