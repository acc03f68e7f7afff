"""Hotwash turns simulation runs into judgements.

Each name loads its module on first use, so `import hotwash` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hotwash.errors import HotwashError

if TYPE_CHECKING:
    from hotwash.api.analyses import analyse
    from hotwash.api.files import load, read_table
    from hotwash.api.labeling import Labeler
    from hotwash.api.mining import frequent_itemsets, mine, reduce
    from hotwash.api.rulebase import RuleClassifier
    from hotwash.api.screening import design, screen
    from hotwash.api.threat import ThreatModel
    from hotwash.client import Client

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
    "Labeler": "api.labeling",
    "RuleClassifier": "api.rulebase",
    "ThreatModel": "api.threat",
    "analyse": "api.analyses",
    "design": "api.screening",
    "frequent_itemsets": "api.mining",
    "load": "api.files",
    "mine": "api.mining",
    "read_table": "api.files",
    "reduce": "api.mining",
    "screen": "api.screening",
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
