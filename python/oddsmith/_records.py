"""The parts of results. Their attributes are the fields of the command line's JSON."""

from types import SimpleNamespace
from typing import Any, Literal, NamedTuple


def nested(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(**value)
    return [nested(item) for item in value] if isinstance(value, list | tuple) else value


class Record(SimpleNamespace):
    """An object of the JSON, with its fields as attributes."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**{name: nested(value) for name, value in fields.items()})


class PropertyResult(Record):
    """The answer to one property. An `LTL` or `CTL` property also has `engine`, `states` and any `counterexample`."""

    property: str
    formula: str
    estimate: float | None
    lower: float
    upper: float
    verdict: Literal["holds", "violated", "undecided"] | None
    samples: int
    successes: int | None
    interval: str
    complete: bool
    first_failure: Record | None
    note: str | None
    splitting: Record | None = None


class SweepRow(PropertyResult):
    """The answer to one property at one point, whose `values` are written as in a scenario."""

    values: list[str]


class Bracket(Record):
    """Two values of a param: the requirement holds from `upper` on if `holds_above`, and otherwise up to `lower`."""

    property: str
    formula: str
    threshold: float
    param: str
    estimate: float
    lower: float
    upper: float
    holds_above: bool
    samples: int
    tests: list[Record]
    note: str


class Difference(Record):
    """A property's value in design B, less its value in design A."""

    property: str
    formula: str
    estimate: float | None
    lower: float
    upper: float
    a: float | None
    b: float | None
    samples: int
    interval: str
    note: str | None


class Finding(Record):
    """What one trace showed of a property."""

    property: str
    holds: bool | None
    failed: bool
    time: float
    value: float | None


class Progress(NamedTuple):
    """Work that is under way."""

    stage: str
    """Which point or test is running, in words. Empty for a plain check."""
    traces: int
    expected_traces: int
    """A guess at how many there will be."""
    results: list[PropertyResult]
    """The answers so far."""
