"""Why there is no answer."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._results import Result


class Error(Exception):
    """The base of oddsmith's exceptions. The message is the command line's, with the source line and a caret."""

    __module__ = "oddsmith"

    partial: "Result | None" = None
    """What the study had found by then, if anything."""


class InputError(Error, ValueError):
    """The model, a param, a series or an option was refused."""

    __module__ = "oddsmith"


class ModelFault(Error):
    """The model went wrong while it ran.

    `seed`, `trace` and `forks` replay it in `Model.simulate`. They are None for a fault that exhaustive checking
    found, and `forks` for any trace that splitting did not make.
    """

    __module__ = "oddsmith"

    seed: int | None = None
    trace: int | None = None
    forks: str | None = None


class Stopped(Error):
    """A limit stopped the study before it had anything to give."""

    __module__ = "oddsmith"


class VersionMismatch(Error):
    """A worker has another build of oddsmith, whose traces might differ."""

    __module__ = "oddsmith"


class PartialResultWarning(UserWarning):
    """A result is less than was asked for: a limit stopped the study, or a property was refused."""

    __module__ = "oddsmith"


def exception(error: dict[str, Any]) -> Error:
    """The exception for one of the library's errors."""
    message = error["message"].removeprefix("error: ")
    match error["kind"]:
        case "input":
            return InputError(message)
        case "reached":
            return ModelFault(message)
        case {"fault": replay}:
            fault = ModelFault(message)
            fault.seed, fault.trace, fault.forks = replay["seed"], replay["trace"], error["forks"]
            return fault
        case _:
            return Stopped(message)
