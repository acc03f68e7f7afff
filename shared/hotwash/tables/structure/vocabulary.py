"""The names that simulators give to their ids and clocks. A name is never the only evidence."""

import re
from collections.abc import Iterable

from hotwash.tables.names import snake_case

_NUMBER = r"_?(id|no|nr|num|number|index|idx|name)"
_NUMBERED = rf"({_NUMBER})?"
_UNIT = r"(_?(s|sec|secs|seconds|ms|min|mins|h|hr|hours|no|num|number|id|index|idx))?"

RUN = re.compile(
    r"((sim|simulation|model)_?)?"
    rf"(run|trial|episode|sim|simulation|experiment|exp|eval|realisation|realization){_NUMBERED}"
)
ITERATION = re.compile(rf"(iteration|iter|repeat){_NUMBERED}")
TRACK = re.compile(
    rf"(track|contact){_NUMBERED}|(threat|target){_NUMBER}|(航迹|目标)(编号|批号)|批号"
)
ENTITY = re.compile(
    rf"(agent|entity|turtle){_NUMBERED}|(unit|vehicle|platform|object|node){_NUMBER}|who"
)
PLAN = re.compile(rf"(policy|plan|strategy|alternative|coa){_NUMBERED}")
SAVED_INDEX = re.compile(r"index|unnamed_0|index_level_\d+")
PROGRAMS_OWN = re.compile(r"interface|model|policy")
"""Dakota and EMA Workbench write these even where they never vary."""

STEP_COUNT = re.compile(r"step|ticks?")
"""In a table of one row for each run, this is the step at which the run ended."""
STEP = re.compile(
    rf"((sim|simulation|model|elapsed)_?)?(t|time|time_?step|timestamp|step|ticks?|frame|clock)"
    rf"{_UNIT}|时间|时刻|步"
)
CALENDAR = re.compile(
    r"(year|yr|quarter|season|month|mnth|week|weekday|day|hour|hr|minute|second|date|period)"
    r"(_?of_?(year|month|week|day))?"
)
"""These count up in a log, and are as evenly spread in observed data as a design's settings."""


def is_named(name: str, *patterns: re.Pattern[str]) -> bool:
    plain = snake_case(name)
    return any(pattern.fullmatch(plain) for pattern in patterns)


def named(names: Iterable[str], *patterns: re.Pattern[str]) -> list[str]:
    return [name for name in names if is_named(name, *patterns)]
