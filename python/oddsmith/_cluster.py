"""Carries batches of traces to an executor's workers. The library decides what a batch is."""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._errors import InputError, VersionMismatch

if TYPE_CHECKING:
    from distributed import Client


def sample(build: str, request: bytes) -> bytes:
    """Runs on a worker. Clients of every version call it, so its name and its arguments must stay as they are."""
    if build != _native.BUILD:
        raise VersionMismatch(
            f"the worker on {socket.gethostname()} has oddsmith {_native.BUILD}, and the client has {build}; "
            "install the same wheel on both"
        )
    return _native.answer_request(request)


class Courier(NamedTuple):
    submit: Callable[[bytes], Future[bytes]]
    slots: Callable[[], int]
    """How many batches can run at once."""


def through_dask(client: Client) -> Courier:
    # `Client.get_executor` would do, but that it blocks on each cancellation and logs an error if one comes late.
    async def fetch(request: bytes) -> bytes:
        future = client.submit(sample, _native.BUILD, request, pure=False)
        try:
            await future.exception()
        except asyncio.CancelledError:
            future.release()
            raise
        # A client gathers many results in one task. If that were cancelled, every later gathering would fail.
        answer: bytes = await asyncio.shield(future)
        return answer

    loop = client.loop.asyncio_loop  # type: ignore[union-attr]
    return Courier(
        submit=lambda request: asyncio.run_coroutine_threadsafe(fetch(request), loop),
        slots=lambda: sum(client.nthreads().values()),
    )


def courier(executor: Any, slots: int | None) -> Courier:
    if hasattr(executor, "nthreads"):
        found = through_dask(executor)
    elif hasattr(executor, "submit"):
        # The standard library's pools have no public size.
        size = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
        found = Courier(partial(executor.submit, sample, _native.BUILD), lambda: size)
    else:
        raise TypeError(f"`executor` is a Dask Client or a concurrent.futures.Executor, not {type(executor).__name__}")
    if slots is not None and slots < 1:
        raise InputError("`slots` must be at least 1")
    return found if slots is None else found._replace(slots=lambda: slots)
