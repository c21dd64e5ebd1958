"""Shows how far a study has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._records import Progress, PropertyResult

Show = Callable[[str, int, int, list[dict[str, Any]]], object]
QUIET_SECONDS = 0.5


@contextmanager
def showing(progress: bool | Callable[[Progress], object] | None) -> Iterator[Show | None]:
    """Gives what the library is to call: the user's function, a bar, or nothing."""
    if callable(progress):
        yield lambda stage, traces, expected, results: progress(
            Progress(stage, traces, expected, [PropertyResult(**result) for result in results])
        )
    elif progress or (progress is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        from tqdm import tqdm

        with tqdm(unit=" traces", delay=QUIET_SECONDS, leave=False, miniters=0, mininterval=0) as bar:

            def draw(stage: str, traces: int, expected: int, _: object) -> None:
                bar.desc, bar.total = stage, expected
                bar.bar_format = None if expected else "{desc} [{elapsed}]"
                bar.update(traces - bar.n)

            yield draw
    else:
        yield None
