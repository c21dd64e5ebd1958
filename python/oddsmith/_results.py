"""What the studies find, as text, tables and plots."""

from __future__ import annotations

import base64
import contextlib
import io
import pathlib
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from . import _native
from ._errors import InputError
from ._keywords import Path
from ._records import Bracket, Difference, Finding, PropertyResult, Record, SweepRow, nested

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row", bound=Record)

ROW_TYPES = {"property": str, "estimate": float, "lower": float, "upper": float, "verdict": str}
LOG_TYPES = {"time": float, "entity": str, "kind": str, "detail": str}


def typed(cells: pd.Series[str], known: type | None) -> pd.Series[Any]:
    # The apostrophe that keeps a spreadsheet from running a cell is no part of it.
    cells = cells.str.replace(r"^'([' ]*[-=+@])", r"\1", regex=True)
    if known is str:
        return cells
    for kind in (known,) if known else (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            return cells.astype(kind)
    return cells == "true" if cells.isin(["false", "true"]).all() else cells


def read_csv(text: str, types: Mapping[str, type]) -> pd.DataFrame:
    import pandas as pd

    # The reader's own numbers can be off in the last digit.
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, na_values=[""])
    return pd.DataFrame({name: typed(frame[name], types.get(name)) for name in frame.columns})


class Figure:
    """A plot, as the command line's `--plot` draws it."""

    def __init__(self, figure: _native.Figure) -> None:
        self._figure = figure

    def svg(self) -> str:
        """The plot as an SVG document."""
        return self._figure.svg()

    def png(self) -> bytes:
        """The plot as the contents of a PNG file."""
        return self._figure.png()

    def save(self, path: Path) -> None:
        """Writes the plot to a file whose name ends in `.svg` or `.png`."""
        path = pathlib.Path(path)
        if path.suffix.lower() not in (".svg", ".png"):
            raise InputError(f"cannot write `{path}`: a picture's name ends in `.svg` or `.png`")
        path.write_bytes(self.png() if path.suffix.lower() == ".png" else self.svg().encode())

    _repr_svg_ = svg


class Result:
    """What a study found. It prints as the command line's table, and shows as a table and a plot in Jupyter.

    Its attributes are the fields of the command line's JSON.
    """

    seed: int
    """With the same model and keywords, this seed gives the same result again."""

    _listed: ClassVar[tuple[str, type[Record]]]
    """The field that lists what was found for each property, and the class of its items."""

    def __init__(self, answer: _native.Answer) -> None:
        self._answer = answer
        name, kind = self._listed
        fields = answer.fields(whole=False)
        setattr(self, name, [kind(**item) for item in fields.pop(name)])
        vars(self).update({name: nested(value) for name, value in fields.items()})

    @property
    def exit_code(self) -> int:
        """The command line's: 0 if all is answered and holds, 1 if a requirement is violated, 3 if one is undecided."""
        return self._answer.exit_code()

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints. An infinite number is a float here, and null there."""
        return self._answer.fields(whole=True)

    def to_pandas(self) -> pd.DataFrame:
        """The columns of a sweep's CSV file: any varied params, then `property`, `estimate`, `lower`, `upper`,
        `verdict`, `samples` and `successes`."""
        return read_csv(self._answer.rows_csv(), ROW_TYPES)

    def plot(self) -> Figure:
        """The figure that `--plot` draws."""
        return Figure(self._answer.figure())

    def __repr__(self) -> str:
        return self._answer.text()

    def __reduce__(self) -> tuple[type[Result], tuple[_native.Answer]]:
        return type(self), (self._answer,)

    def _has_plot(self) -> bool:
        return True

    def _repr_html_(self) -> str:
        if not self._has_plot():
            return self._answer.html()
        try:
            # As an image, the plot outlives the sanitising of a notebook that is not trusted.
            image = base64.b64encode(self.plot().svg().encode()).decode()
        except InputError:
            return self._answer.html()
        return f'{self._answer.html()}<img alt="Plot" style="max-width: 100%" src="data:image/svg+xml;base64,{image}">'


class Sampled(Result, Generic[Row]):
    """A result with an answer for each property."""

    results: list[Row]
    events: int
    seconds: float
    stopped: Record | None
    """The `reason` and the `message` of what ended the study early, if anything did."""


class ByProperty(Sampled[Row]):
    confidence: float

    def __getitem__(self, name: str) -> Row:
        """The answer to the property of this name."""
        answers = {result.property: result for result in self.results}
        if name not in answers:
            raise KeyError(f"there is no property {name!r}; choose from {list(answers)}")
        return answers[name]

    # Without this, Python would iterate by asking for the items 0, 1, 2.
    __iter__ = None


class Report(ByProperty[PropertyResult]):
    """The answers to a model's properties: `report["balanced"].estimate`."""

    traces: int
    method: str

    _listed = ("results", PropertyResult)

    def _has_plot(self) -> bool:
        # Verdicts need no picture, and a counterexample comes with its own.
        return any(not hasattr(result, "engine") for result in self.results)


class Sweep(Sampled[SweepRow]):
    """The answers at each point of a grid of params."""

    params: list[str]
    precision: Record
    resumed: int
    """How many points were taken over from the file of an earlier run."""

    _listed = ("results", SweepRow)


class Solution(ByProperty[Bracket]):
    """Where a requirement starts to hold. The rows of `to_pandas` are the tests that showed it."""

    _listed = ("results", Bracket)

    @property
    def bracket(self) -> Bracket:
        """The one result."""
        return self.results[0]


class Comparison(ByProperty[Difference]):
    """How much two designs differ: `comparison["balanced"].estimate` is B minus A."""

    a: str
    b: str
    paired: bool

    _listed = ("results", Difference)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each property: `estimate`, `lower` and `upper` of B minus A, the means `a` and `b`, `samples`."""
        import pandas as pd

        numbers = ["estimate", "lower", "upper", "a", "b"]
        frame = pd.DataFrame(self.to_dict()["results"], columns=["property", *numbers, "samples"])
        return frame.astype(dict.fromkeys(numbers, float))


class Trace(Result):
    """One run of a model."""

    trace: int
    findings: list[Finding]
    error: Record | None
    """The `kind` and the `message` of what ended the trace early, if anything did."""

    _listed = ("findings", Finding)

    def __init__(self, answer: _native.Answer) -> None:
        super().__init__(answer)
        # These can be long, so they stay in the library until a table is asked for.
        for name in ("times", "columns", "log"):
            delattr(self, name)

    def to_pandas(self) -> pd.DataFrame:
        """`time` and the values, as `--out` writes them. Modes and enums are categories, and conditions Booleans."""
        import numpy as np
        import pandas as pd

        def column(name: str, labels: list[str], data: bytearray) -> pd.Series[Any]:
            values = pd.Series(np.frombuffer(data), name=name, copy=False)
            if labels == ["false", "true"]:
                return values.astype("boolean" if values.hasnans else bool)
            elif labels:
                return pd.Series(pd.Categorical.from_codes(values.fillna(-1).astype(int), pd.Index(labels)), name=name)
            return values

        return pd.concat([column(*parts) for parts in self._answer.columns()], axis="columns")

    def log_to_pandas(self) -> pd.DataFrame:
        """The events, as `--log` writes them: `time`, `entity`, `kind` and `detail`. It takes `simulate(log=True)`."""
        log = read_csv(self._answer.log_csv(), LOG_TYPES)
        if log.empty:
            warnings.warn("the log is empty; `simulate` keeps it only with `log=True`", stacklevel=2)
        return log
