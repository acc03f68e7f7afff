"""What the layouts of NetLogo, Mesa, Dakota and EMA Workbench say of a table's columns."""

import re

from hotwash.schemas.columns import Role
from hotwash.tables.structure.vocabulary import STEP_COUNT, named

# The ids with which NetLogo, Mesa and Dakota begin a row, and those that follow EMA's settings.
LEADING_IDS = [["[run number]"], ["RunId", "iteration"], ["%eval_id"], ["eval_id", "interface"]]
EMA_IDS = ["scenario", "policy", "model"]
# In a row for each run, NetLogo and Mesa write the step at which it ended.
NETLOGO_STEP = "[step]"
MESA_STEP = "Step"
# What Dakota calls its results unless they are given names.
DAKOTA_RESULT = re.compile(r"(response_fn|obj_fn|least_sq_term|nln_(in)?eq_con)(_\d+)?")

# In nats: what a result's name counts for, and a split of settings from results at the step.
NAMED_RESULT = -15.0
AT_A_DIVIDER = 4.0
# NetLogo writes every setting before its step and every result after it, as EMA does with its ids.
AT_THE_PROGRAMS_OWN = 20.0


def has_known_ids(columns: list[str]) -> bool:
    return any(set(ids) <= set(columns) for ids in [*LEADING_IDS, EMA_IDS])


def is_known_layout(columns: list[str]) -> bool:
    """Whether a known program's ids stand where it puts them, after at most a saved index."""
    leads = any(columns[at : at + len(ids)] == ids for ids in LEADING_IDS for at in (0, 1))
    return leads or any(columns[at : at + 3] == EMA_IDS for at in range(1, len(columns)))


def known_results(columns: list[str]) -> list[str]:
    return [NETLOGO_STEP, MESA_STEP] if has_known_ids(columns) else []


def evidence_of_names(names: list[str]) -> dict[str, float]:
    return dict.fromkeys(named(names, STEP_COUNT, DAKOTA_RESULT), NAMED_RESULT)


def dividers(columns: list[str], candidates: list[str], roles: dict[str, Role]) -> dict[int, float]:
    """The places among the candidates at which a program ends its settings, and their weights."""
    found = {}
    among = set(candidates)
    place = 0
    for at, name in enumerate(columns):
        is_netlogos = name == NETLOGO_STEP and columns[0] == "[run number]"
        is_emas = columns[max(0, at - 2) : at + 1] == EMA_IDS and place > 1
        if is_netlogos or is_emas:
            found[place] = AT_THE_PROGRAMS_OWN
        elif roles.get(name) == "step" and 0 < place < len(candidates):
            found[place] = AT_A_DIVIDER
        place += name in among
    return found
