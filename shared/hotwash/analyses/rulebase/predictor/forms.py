"""A rule base as text to read, and as JSON to edit and read back."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from hotwash.analyses.rulebase.model import RuleBase
from hotwash.errors import InvalidInput
from hotwash.schemas.base import validated
from hotwash.schemas.rulebase import READING, Rule, RuleFile, shown


def to_text(base: RuleBase) -> str:
    """The rules of `base` as numbered sentences, each with its rows and precision."""
    lines = [f"Rules for {shown(base.targets[0])}. {READING}"]
    if base.file.coarse:
        lines.append(f"{shown(base.file.coarse.column)} comes from the model's Boltzmann machine.")
    lines.append("")
    for number, rule in enumerate(base.rules, 1):
        premise = f"if {rule.premise(base.units)} then" if rule.conditions else "otherwise"
        lines.append(f"{number:>3}. {premise} {shown(rule.label)}{_figures(rule)}")
    return "\n".join(lines) + "\n"


def _figures(rule: Rule) -> str:
    if rule.support is None:
        return ""
    right = "" if rule.precision is None else f", {rule.precision:.1%} right"
    return f"  [{rule.support:,} {'row' if rule.support == 1 else 'rows'}{right}]"


def to_json(base: RuleBase) -> str:
    """`base` as JSON to edit. The rules come first, with one condition on each line."""
    file = base.file.model_copy(update={"measured": _digest(base.rules)})
    fields = {"format": file.format} | file.model_dump(exclude_defaults=True)
    return _laid_out(fields, "") + "\n"


def _laid_out(value: Any, indent: str) -> str:
    """JSON in which only lists of objects, and the objects around them, take several lines."""
    inner = indent + "  "
    if _is_object_list(value):
        parts = [_laid_out(item, inner) for item in value]
        brackets = "[]"
    elif isinstance(value, dict) and any(map(_is_object_list, value.values())):
        parts = [f'"{key}": {_laid_out(item, inner)}' for key, item in value.items()]
        brackets = "{}"
    else:
        return json.dumps(value, ensure_ascii=False)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{brackets[1]}"


def _is_object_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def from_json(data: bytes) -> RuleBase:
    """Read the `data` that `to_json` wrote, and that an analyst may have edited."""
    try:
        fields = json.loads(data)
        # JSON can spell half of a surrogate pair, which no file or database could then hold.
        json.dumps(fields, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        raise InvalidInput("The rule base is in an unknown encoding; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The rule base is not valid JSON; correct it: {error}.") from None
    if isinstance(fields, dict) and "learner" in fields:
        raise InvalidInput(
            "This is XGBoost's own file; convert it with "
            "hotwash.ThreatModel.from_xgboost(FILE).save('model.hw')."
        )
    if not isinstance(fields, dict) or "rules" not in fields:
        raise InvalidInput("This JSON has no `rules`; start from `hotwash rules --format json`.")
    if isinstance(fields["rules"], list):
        fields["rules"] = [_read_rule(rule, n) for n, rule in enumerate(fields["rules"], 1)]
    file = validated(RuleFile, fields)
    if file.measured != _digest(file.rules):
        file.rules = [Rule(conditions=rule.conditions, label=rule.label) for rule in file.rules]
    file.measured = None
    return RuleBase(file)


def _read_rule(fields: object, number: int) -> Rule:
    try:
        return validated(Rule, fields)
    except InvalidInput as error:
        raise InvalidInput(f"In rule {number}, {error}") from None


def _digest(rules: Sequence[Rule]) -> str:
    """Tells whether the rules were edited since their figures were measured."""
    text = json.dumps([rule.model_dump() for rule in rules])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
