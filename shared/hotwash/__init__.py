"""Hotwash turns simulation runs into judgements.

Each name loads its module on first use, so `import hotwash` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hotwash.errors import HotwashError

if TYPE_CHECKING:
    from hotwash.analyses.labeling.api import Labeler
    from hotwash.analyses.mining.api import frequent_itemsets, mine
    from hotwash.analyses.reduction.api import reduce
    from hotwash.analyses.rulebase.api import RuleClassifier
    from hotwash.analyses.screening.api import screen
    from hotwash.analyses.threat.api import ThreatModel
    from hotwash.api.analyses import analyse
    from hotwash.api.files import load, read_table
    from hotwash.client import Client
    from hotwash.experiments.api import design

__all__ = [
    "Client",
    "HotwashError",
    "Labeler",
    "RuleClassifier",
    "ThreatModel",
    "analyse",
    "design",
    "frequent_itemsets",
    "load",
    "mine",
    "read_table",
    "reduce",
    "screen",
]

_MODULES = {
    "Client": "client",
    "Labeler": "analyses.labeling.api",
    "RuleClassifier": "analyses.rulebase.api",
    "ThreatModel": "analyses.threat.api",
    "analyse": "api.analyses",
    "design": "experiments.api",
    "frequent_itemsets": "analyses.mining.api",
    "load": "api.files",
    "mine": "analyses.mining.api",
    "read_table": "api.files",
    "reduce": "analyses.reduction.api",
    "screen": "analyses.screening.api",
}


def _load(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hotwash' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hotwash.{_MODULES[name]}"), name)
    return value


# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
