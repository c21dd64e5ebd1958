"""Models, and the studies of them."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar, Unpack

from . import _native
from ._cluster import courier
from ._errors import InputError, PartialResultWarning, exception
from ._keywords import Checking, Params, Path, Proving, Replaying, Sampling, Value
from ._progress import showing
from ._request import Fields, by_name, listed, plain, refuse_unknown, request, settings, varied
from ._results import Comparison, Report, Result, Solution, Sweep, Trace

Found = TypeVar("Found", bound=Result)
EXIT_CODE_OF_FAULT = 2


def load(path: Path, property_file: Path | None = None) -> Model:
    """Reads a model with its imports and series. Later changes to these files do not reach it.

    Parameters
    ----------
    path
        A scenario (.odds), a Petri net (.ipn), a PRISM model (.prism, .pm, .sm, .nm) or a JANI model (.jani).
    property_file
        A further file that holds properties.

    Raises
    ------
    InputError
        If a file cannot be read or parsed. Names and types depend on the params, so each study checks those.
    """
    return Model({"file": os.fspath(path)}, property_file, {})


def loads(
    text: str, property_file: Path | None = None, *, format: Literal["odds", "ipn", "prism", "jani"] = "odds"
) -> Model:
    """As `load`, for the text of a model. Its imports and series are relative to the working directory."""
    if format not in ("odds", "ipn", "prism", "jani"):
        raise InputError(f"there is no format `{format}`; choose from `odds`, `ipn`, `prism` and `jani`")
    name = f"scenario.{format}"
    return (
        Model({"text": text}, property_file, {})
        if format == "odds"
        else Model({"file": name}, property_file, {name: text})
    )


class Model:
    """A model and its properties, from `load` or `loads`.

    The studies share these keywords. Each is the command line's option of that name, and None is its default.

    params
        Values of params or open constants, by name: numbers, Booleans, lists, or text as it stands in a model.
    data
        What to read in place of each named series: a path, a pandas Series indexed by time, a DataFrame or an array
        with a column of times and one of values, a pair `(times, values)`, or values for the times 0, 1, 2 and so on.
    properties, formulas
        The declared properties to answer, and further ones such as "P=? [ F[0, 5] done ]". With neither, all.
    seed, threads, time_limit, tolerance, max_entities, max_messages, max_steps, max_memory
        How to run the traces.
    progress
        Whether to show a bar, or a function that is given a `Progress` ten times a second. By default there is a bar
        in a terminal and in a notebook.

    All but `simulate` also take:

    half_width, relative, confidence, bayes_factor, samples, method, prior
        When to stop sampling.
    executor
        A Dask `Client` or a `concurrent.futures.Executor`, whose workers then run the traces. The result is the same.
    slots
        How many batches the executor can run at once, if it does not tell.

    `check` and `sweep` take `engine`, `depth` and `max_states` for `LTL` and `CTL` properties. For rare events they
    take `score`, an expression that is higher the nearer the event is, and `splitting=False` to sample plainly.

    Ctrl-C raises KeyboardInterrupt, whose attribute `partial` is what the study had found by then.
    """

    def __init__(self, scenario: dict[str, str], property_file: Path | None, texts: dict[str, str]) -> None:
        self._origin: Fields = {"scenario": scenario, "property_file": property_file and os.fspath(property_file)}
        self._files = _native.gather(_native.defaults()[0] | self._origin, texts)

    def __repr__(self) -> str:
        return f"<oddsmith.Model of {self._origin['scenario'].get('file', 'a text')}>"

    def check(self, **keywords: Unpack[Checking]) -> Report:
        """Answers the properties. `Model` describes the keywords.

        With `trace` and `seed`, it runs that one trace. `paired` makes it a trace of a paired comparison.
        """
        return self._run(Report, "check", {}, keywords, Checking)

    def simulate(
        self,
        until: float | None = None,
        *,
        show: str | Sequence[str] = (),
        log: bool = False,
        **keywords: Unpack[Replaying],
    ) -> Trace:
        """Runs one trace: the one that `check` runs under the same `seed` and the index `trace`, by default 0.

        A trace that splitting made also needs its `forks`.

        Parameters
        ----------
        until
            When to stop. By default, at the latest time that a property looks at.
        show
            Variables or expressions to keep beside the signals, the populations and the modes.
        log
            Whether to keep the events too. That is several times slower, and lets the plot show lost messages.

        Raises
        ------
        ModelFault
            If the model goes wrong. Its attribute `partial` is the trace up to there.
        """
        simulation = {"until": plain(until), "show": listed(show), "log": log}
        return self._run(Trace, "simulate", simulation, keywords, Replaying)

    def sweep(
        self,
        vary: Mapping[str, Iterable[Value] | str],
        *,
        out: Path | None = None,
        overwrite: bool = False,
        **keywords: Unpack[Proving],
    ) -> Sweep:
        """Answers the properties at each combination of some params' values, as `check` would with the same seed.

        Parameters
        ----------
        vary
            The values of each param, or text as for `--vary`, such as "0..2:0.5". The last param varies fastest.
        out
            A CSV file that gets each point as it is finished. The same call again resumes the sweep from there.
        overwrite
            Whether to start `out` afresh, whatever it holds.
        """
        values = [varied(name, values) for name, values in by_name("vary", vary)]
        grid = {"vary": values, "out": out and os.fspath(out), "overwrite": overwrite}
        return self._run(Sweep, "sweep", grid, keywords, Proving)

    def solve(
        self, vary: Mapping[str, tuple[float, float]], *, width: float | None = None, **keywords: Unpack[Sampling]
    ) -> Solution:
        """Brackets the value of a param at which one requirement starts to hold, if the param's effect is monotone.

        Parameters
        ----------
        vary
            One param and the ends of its range, as in `{"delivery": (0.8, 1)}`.
        width
            The width of bracket to aim for. By default, 1% of the range.
        """
        match [(name, plain(ends)) for name, ends in by_name("vary", vary)]:
            case [(name, [low, high])]:
                search = {"name": name, "from": plain(low), "to": plain(high), "width": plain(width)}
                return self._run(Solution, "solve", search, keywords, Sampling)
        raise InputError('`solve` varies one param between two ends, as in `{"delivery": (0.8, 1)}`')

    def compare(
        self,
        other: Model | None = None,
        *,
        a: Params | None = None,
        b: Params | None = None,
        paired: bool = True,
        **keywords: Unpack[Sampling],
    ) -> Comparison:
        """Gives an interval for each property's value in design B, less its value in design A.

        Parameters
        ----------
        other
            The model of design B, if it is not this one.
        a, b
            The params of each design. They take precedence over `params`, which both designs have.
        paired
            Whether the two traces of a pair share their random numbers. The answer then comes sooner.
        """
        designs = {"a": settings("a", a), "b": settings("b", b), "paired": paired}
        if not isinstance(other, Model | None):
            raise TypeError("`other` is a model from `oddsmith.load`; give params as `a=` and `b=`")
        elif other is None and designs["a"] == designs["b"]:
            raise InputError("the two designs are the same; give a second model, or params as `a=` and `b=`")
        return self._run(Comparison, "compare", designs, keywords, Sampling, other)

    def _run(
        self,
        kind: type[Found],
        name: str,
        study: Fields,
        keywords: Mapping[str, Any],
        known: type,
        other: Model | None = None,
    ) -> Found:
        *arguments, _ = inspect.signature(getattr(self, name)).parameters
        refuse_unknown(name, keywords, [*known.__annotations__, *arguments])
        keywords = dict(keywords)
        progress, executor, slots = (keywords.pop(own, None) for own in ("progress", "executor", "slots"))
        fields, options = request(keywords)
        source, second = self._source(fields), other._source(fields) if other else None
        carrier = None if executor is None else courier(executor, slots)
        with showing(progress) as show:
            answer, raised = _native.run({name: study}, source, second, options, carrier, show)
        return hand_over(kind, answer, raised)

    def _source(self, fields: Fields) -> tuple[Fields, _native.Files]:
        return fields | self._origin, self._files


def hand_over(kind: type[Found], answer: _native.Answer | None, raised: BaseException | None) -> Found:
    """Raises what broke the study off, with what it had found. Warns of what a result lacks."""
    result = answer and kind(answer)
    if raised is None and answer and kind is Trace and answer.exit_code() == EXIT_CODE_OF_FAULT:
        raised = exception(answer.fields(whole=False)["error"])
    if raised is not None:
        raised.partial = result  # type: ignore[attr-defined]
        raise raised
    assert result is not None
    for lack in (getattr(result, "error", None), getattr(result, "stopped", None), *getattr(result, "refused", ())):
        if lack is not None:
            warnings.warn(lack.message.removeprefix("error: "), PartialResultWarning, stacklevel=4)
    return result
