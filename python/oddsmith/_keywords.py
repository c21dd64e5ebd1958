"""The keywords of the studies. Each is a field of the library's `Input` or `Options`; None is its default."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeAlias, TypedDict

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client
    from numpy.typing import ArrayLike, NDArray

    from ._records import Progress

Path: TypeAlias = str | PathLike[str]
Value: TypeAlias = "str | SupportsFloat | Sequence[Value] | NDArray[Any]"
Params: TypeAlias = "Mapping[str, Value]"
Data: TypeAlias = "Path | pd.Series[Any] | pd.DataFrame | ArrayLike | tuple[ArrayLike, ArrayLike]"


class Running(TypedDict, total=False):
    params: Params | None
    data: Mapping[str, Data] | None
    properties: str | Sequence[str] | None
    formulas: str | Sequence[str] | None
    seed: int | None
    threads: int | None
    time_limit: float | None
    tolerance: float | None
    max_entities: float | None
    max_messages: float | None
    max_steps: float | None
    max_memory: float | None
    progress: bool | Callable[[Progress], object] | None


class Sampling(Running, total=False):
    half_width: float | None
    relative: float | None
    confidence: float | None
    bayes_factor: float | None
    samples: float | None
    method: Literal["bayes", "zuliani", "okamoto", "sprt"] | None
    prior: tuple[float, float] | None
    executor: Executor | Client | None
    slots: int | None


class Proving(Sampling, total=False):
    score: str | None
    splitting: bool | None
    engine: Literal["explicit", "sat"] | None
    depth: int | None
    max_states: float | None


class Replaying(Running, total=False):
    trace: int | None
    forks: str | None
    paired: bool | None


class Checking(Proving, Replaying, total=False):
    pass
