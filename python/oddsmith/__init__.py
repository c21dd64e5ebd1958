"""A statistical model checker for distributed, probabilistic hybrid systems.

>>> import oddsmith
>>> coin = oddsmith.loads("param p = 0.5; var heads = bernoulli(p); property lucky = P>=0.6 [ heads ]")
>>> coin.check(params={"p": 0.8}, seed=1)["lucky"].verdict
'holds'
>>> list(coin.sweep({"p": [0.2, 0.8]}, seed=1).to_pandas()["verdict"])
['violated', 'holds']
"""

from ._errors import Error, InputError, ModelFault, PartialResultWarning, Stopped, VersionMismatch
from ._model import Model, load, loads
from ._native import VERSION as __version__
from ._records import Bracket, Difference, Finding, Progress, PropertyResult, Record, SweepRow
from ._results import Comparison, Figure, Report, Result, Solution, Sweep, Trace

__all__ = [
    "Bracket",
    "Comparison",
    "Difference",
    "Error",
    "Figure",
    "Finding",
    "InputError",
    "Model",
    "ModelFault",
    "PartialResultWarning",
    "Progress",
    "PropertyResult",
    "Record",
    "Report",
    "Result",
    "Solution",
    "Stopped",
    "Sweep",
    "SweepRow",
    "Trace",
    "VersionMismatch",
    "__version__",
    "load",
    "loads",
]
