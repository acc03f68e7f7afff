"""The `mine` analysis: a search, and its report."""

from pydantic import TypeAdapter

from hotwash.analyses.mining.ranking import Associations, shortlist
from hotwash.analyses.mining.rules import Rules, confidence, lift
from hotwash.analyses.mining.search import MOST_LISTED_RULES, Findings, find_rules
from hotwash.analyses.running import Result
from hotwash.errors import TooLarge, counted, listed
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.mining import MineParams, MineReport, Rule
from hotwash.tables.selection import Selection

_RULES = TypeAdapter(list[Rule])


def mine(selection: Selection, params: MineParams, progress: Progress) -> Result[MineReport]:
    found = find_rules(selection, params, progress)
    progress(0.95, "Ranking rules")
    items, most = found.items, MOST_LISTED_RULES if params.all_rules else params.max_rules
    rules = _spelled_out(shortlist(found.rules, items, most), found)
    associations = Associations(found.rules, items)
    sets = associations.associated_sets()
    if rules:
        summary = _summary(found, rules, sets)
    else:
        summary = _why_nothing(found, selection) + _near_miss(found, selection, params, progress)
    report = MineReport(
        summary=summary,
        method=params.method,
        scope=selection.scope,
        warnings=_warnings(found, rules, params),
        rules=rules,
        associated_sets=sets,
        links=associations.links(),
        counts=found.counts,
        thresholds=found.limits.model_copy(update={"max_items": found.searched}),
        consequents=[items.texts[item] for item in items.fixed],
    )
    return Result(report)


def _spelled_out(rules: Rules, found: Findings) -> list[Rule]:
    items = found.items

    def texts(side: IntArray) -> list[list[str]]:
        return [[items.texts[item] for item in line if item >= 0] for line in side.tolist()]

    fields = {
        "antecedent": texts(rules.antecedents),
        "consequent": texts(rules.consequents),
        "support": (rules.both / (rules.base if len(items.fixed) else items.rows)).tolist(),
        "confidence": confidence(rules.both, rules.covered).tolist(),
        "lift": lift(rules.both, rules.covered, rules.base, items.rows).tolist(),
        "p_value": found.test.p_values(*rules.table(items.rows), rules.tests).tolist(),
        "rows": rules.both.tolist(),
    }
    lines = zip(*fields.values(), strict=True)
    return _RULES.validate_python([dict(zip(fields, line, strict=True)) for line in lines])


def _summary(found: Findings, rules: list[Rule], sets: list[list[str]]) -> str:
    total, best = found.counts.found, rules[0]
    kind = "rule" if found.limits.alpha is None else "significant rule"
    shown = f", and listed the best {len(rules):,}" if total > len(rules) else ""
    return (
        f"Found {counted(total, kind)}, joining {sum(map(len, sets))} columns in "
        f"{counted(len(sets), 'associated set')}{shown}. First: {best}, "
        f"right in {best.confidence:.0%} of the rows it covers (lift {best.lift:.2f})."
    )


def _why_nothing(found: Findings, selection: Selection) -> str:
    counts, limits = found.counts, found.limits
    if not counts.candidates:
        return (
            f"No rules were found: none holds in {100 * limits.support:g}% of the rows with a "
            f"confidence of {100 * limits.confidence:g}%. Lower min_support or min_confidence to "
            "look for rarer or weaker ones."
        )
    start = (
        f"No rules were found. Support and confidence alone would have passed {counts.candidates:,}"
    )
    if counts.rejected_by_lift == counts.candidates:
        return f"{start}, but none has a lift of {limits.lift:g}."
    scenarios = selection.scope.scenarios
    evidence = counted(scenarios, "scenario") if scenarios else counted(found.items.rows, "row")
    return f"{start}, but with {evidence} each could be chance, or has too little lift."


def _near_miss(
    found: Findings, selection: Selection, params: MineParams, progress: Progress
) -> str:
    """The best significant pair below the thresholds, where blanks or many values can hide one."""
    if found.limits.alpha is None or found.items.in_halves:
        return ""
    loose = {"min_support": 0.01, "min_confidence": 0, "min_lift": 1, "max_items": 2}
    try:
        near = find_rules(selection, params.model_copy(update=loose), stage(progress, 0.95, 1))
    except TooLarge:
        return ""
    return "".join(
        f" Below the thresholds, {rule} is significant, with support {rule.support:.2f} and "
        f"confidence {rule.confidence:.2f}."
        for rule in _spelled_out(shortlist(near.rules, near.items, 1), near)
    )


def _warnings(found: Findings, rules: list[Rule], params: MineParams) -> list[str]:
    items, limits, warnings = found.items, found.limits, []
    if found.searched < limits.max_items:
        warnings.append(
            f"Rules have at most {found.searched} items, because longer ones outgrow the search's "
            "cap. To see them, raise min_support or max_itemsets, fix a consequent, or read fewer "
            "columns."
        )
    if unused := sorted({*range(len(items.names))}.difference(items.columns.tolist())):
        warnings.append(
            f"No value of {listed(items.names[column] for column in unused)} is common enough to "
            "be in a rule; lower min_support to take them in."
        )
    if limits.alpha is None and (doubtful := sum(rule.p_value > params.alpha for rule in rules)):
        warnings.append(
            f"These rules were not chosen by a test, and {doubtful:,} of them could be chance "
            f"(p > {params.alpha:g})."
        )
    return warnings
