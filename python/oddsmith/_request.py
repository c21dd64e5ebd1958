"""Turns Python values into the fields of the library's request."""

from __future__ import annotations

import difflib
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import InputError
from ._keywords import Params, Value

Fields = dict[str, Any]


def plain(value: Any) -> Any:
    """NumPy's and pandas's values as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def written(value: Value) -> str:
    """A value as it is written in a scenario. A string is taken as written already."""
    match plain(value):
        case bool(truth):
            return str(truth).lower()
        case float(number) if math.isinf(number):
            return "INFINITY" if number > 0 else "-INFINITY"
        case list(items) | tuple(items):
            return f"[{', '.join(map(written, items))}]"
        case float(number):
            # A whole number serves an `int` param too, as the values of `numpy.linspace` must.
            return repr(number).removesuffix(".0")
        case other:
            return str(other)


def by_name(keyword: str, mapping: Any) -> list[tuple[str, Any]]:
    if not hasattr(mapping, "items"):
        raise TypeError(f"`{keyword}` takes a dict whose keys are names, not {type(mapping).__name__}")
    return list(mapping.items())


def settings(keyword: str, params: Params | None) -> list[tuple[str, str]]:
    return [] if params is None else [(name, written(value)) for name, value in by_name(keyword, params)]


def varied(name: str, values: Iterable[Value] | str) -> Fields:
    if not isinstance(values, Iterable):
        raise TypeError(f"the values of `{name}` must be a list or text, not {type(values).__name__}")
    if not isinstance(values, str):
        return {"name": name, "values": [written(value) for value in values]}
    try:
        return {"name": name, "values": _native.parse_values(values)}
    except ValueError as error:
        raise InputError(f"the values of `{name}`: {error}") from None


def listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def rows(name: str, data: Any) -> str:
    """The times and values of a series, as CSV."""
    import pandas as pd

    if isinstance(data, tuple) and len(data) == 2:
        if not all(map(pd.api.types.is_list_like, data)) or len(data[0]) != len(data[1]):
            raise InputError(f"the pair given for `{name}` must hold as many times as values")
        series: pd.Series[Any] = pd.Series(pd.Index(data[1]).array, index=pd.Index(data[0]))
    else:
        frame = pd.DataFrame(data)
        if frame.shape[1] not in (1, 2):
            raise InputError(
                f"the data given for `{name}` have {frame.shape[1]} columns; "
                'give the times and the values, as in `frame[["time", "kw"]]`'
            )
        series = frame.iloc[:, 0] if frame.shape[1] == 1 else frame.iloc[:, 1].set_axis(pd.Index(frame.iloc[:, 0]))
    if isinstance(series.index, pd.TimedeltaIndex):
        series = series.set_axis(pd.Timestamp(0, tz="UTC") + series.index)
    elif isinstance(series.index, pd.PeriodIndex):
        series = series.to_timestamp()
    elif series.index.nlevels > 1:
        raise InputError(f"the data given for `{name}` have an index of several levels; index them by time alone")
    return series.astype(float).to_csv(header=False, lineterminator="\n")


def refuse_unknown(study: str, keywords: Iterable[str], known: Iterable[str]) -> None:
    for name in keywords:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean `{near[0]}`?" if near else f"to set a param, write `params={{{name!r}: ...}}`"
            raise TypeError(f"{study}() has no keyword `{name}`; {hint}")


def request(keywords: Mapping[str, Any]) -> tuple[Fields, Fields]:
    """The fields of the input and those of the options. Each keyword goes where there is a field of its name."""
    fields, options = _native.defaults()
    homes = [(fields, ""), (options, ""), (options["precision"], ""), (options["exhaustive"], "")]
    places = {prefix + name: (home, name) for home, prefix in [*homes, (options["limits"], "max_")] for name in home}
    for keyword, value in keywords.items():
        home, name = places[keyword]
        if value is None:
            continue
        elif keyword == "params":
            home[name] = settings(keyword, value)
        elif keyword == "data":
            for series, data in by_name(keyword, value):
                if isinstance(data, str | os.PathLike):
                    home["data"].append((series, os.fspath(data)))
                else:
                    home["rows"].append((series, rows(series, data)))
        elif isinstance(home[name], list):
            home[name] = listed(value)
        else:
            # A count may be written as 1e6.
            value = plain(value)
            home[name] = int(value) if isinstance(value, float) and value.is_integer() else value
    options["precision"]["absolute"] = plain(keywords.get("half_width"))
    return fields, options
