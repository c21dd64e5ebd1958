"""Progress, Ctrl-C, other threads, and the installed package."""

import signal
import subprocess
import sys
import threading
import time

import pytest

import oddsmith
from support import COIN, COMMAND, ENDLESS, RETRANSMIT, command


class Enough(Exception):
    pass


def test_a_function_sees_the_progress_and_may_break_off():
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.traces > 0:
            raise Enough

    with pytest.raises(Enough) as raised:
        oddsmith.loads(COIN).sweep({"p": [1]}, progress=watch, **ENDLESS)
    stage, traces, expected, [lucky] = seen[-1]
    assert (stage, expected, lucky.successes) == ("point 1 of 1: p=1", 1e15, traces)
    assert raised.value.partial.stopped.reason == "interrupted"


@pytest.mark.filterwarnings("ignore::oddsmith.PartialResultWarning")
@pytest.mark.parametrize("progress", [True, None])
def test_a_bar_is_drawn_only_where_it_is_wanted(capsys, monkeypatch, progress):
    monkeypatch.setattr("oddsmith._progress.QUIET_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    oddsmith.loads(COIN).check(progress=progress, time_limit=0.3, **ENDLESS)
    assert ("traces" in capsys.readouterr().err) == bool(progress)


def test_ctrl_c_raises_with_the_result_so_far():
    program = f"""
import oddsmith, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    oddsmith.loads({COIN!r}).check(progress=lambda now: now.traces and print(flush=True), **{ENDLESS})
except KeyboardInterrupt as interrupt:
    print(interrupt.partial.stopped.reason, interrupt.partial["lucky"].samples > 0)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0].split() == ["interrupted", "True"]


def test_another_thread_runs_meanwhile():
    # It can interrupt the study only if it gets the GIL. No Python code of the study's runs that could lend it.
    def interrupt():
        while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "_run":
            time.sleep(0.01)
        time.sleep(0.1)
        signal.raise_signal(signal.SIGUSR1)

    def enough(*_):
        raise Enough

    before = signal.signal(signal.SIGUSR1, enough)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(Enough) as raised:
        oddsmith.loads(COIN).check(progress=False, time_limit=60, **ENDLESS)
    signal.signal(signal.SIGUSR1, before)
    assert raised.value.partial.stopped.reason == "interrupted"


def test_the_command_is_installed(tmp_path):
    assert command("--version").stdout == f"oddsmith {oddsmith.__version__}\n"
    assert (command().returncode, command("check", "absent.odds").returncode) == (2, 2)
    page = tmp_path / "page.html"
    assert command("check", RETRANSMIT, "--seed", 1, "--report", page).returncode == 0
    assert f">oddsmith check {RETRANSMIT} --seed 1 --report {page}<" in page.read_text()


def test_ctrl_c_ends_the_command(tmp_path):
    out = tmp_path / "out.csv"
    words = [COMMAND, "sweep", RETRANSMIT, "--vary", "delivery=1", "--samples", "1e15", "--out", out]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        while not out.with_suffix(".csv.sweep").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Stopped early: interrupted" in process.communicate(timeout=60)[0]
    assert process.returncode == 130
