"""The `mine` analysis: a search for association rules, and its report."""

from pydantic import TypeAdapter

from hotwash.analyses.mining import default, paper
from hotwash.analyses.mining.items import Discretiser
from hotwash.analyses.mining.ranking import Associations, shortlist
from hotwash.analyses.mining.rules import Rules, confidence, lift
from hotwash.analyses.mining.search import MAX_LISTED_RULES, Findings
from hotwash.analyses.running import Result
from hotwash.errors import TooLarge, counted, listed
from hotwash.progress import Progress, silent, stage
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.mining import MineParams, MineReport, Rule
from hotwash.tables.selection import Selection

METHODS = {"default": default.find_rules, "paper": paper.find_rules}
_RULES = TypeAdapter(list[Rule])


def mine(selection: Selection, params: MineParams, progress: Progress) -> Result[MineReport]:
    """Find and rank a table's association rules.

    Args:
        selection: The rows and columns to read.
        params: The method, its thresholds and the caps.
        progress: Told how far the work has come.
    """
    found = METHODS[params.method](selection, params, progress)
    progress(0.95, "Ranking rules")
    items = found.items
    size = MAX_LISTED_RULES if params.all_rules else params.max_rules
    rules = _reported(shortlist(found.rules, items, size), found)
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
        thresholds=found.thresholds.model_copy(update={"max_items": found.searched_length}),
        consequents=[items.texts[item] for item in items.fixed],
    )
    return Result(report)


def associated_sets(
    selection: Selection, params: MineParams, progress: Progress
) -> list[list[str]]:
    """The columns that chains of rules join, the largest set first. It takes what `mine` takes."""
    found = METHODS[params.method](selection, params, progress)
    return Associations(found.rules, found.items).associated_sets()


def check_options(selection: Selection, params: MineParams) -> None:
    """Refuse consequents and cuts in `params` that don't suit `selection`, without a search."""
    conditions = params.conditions()
    named = {*params.cuts, *(condition.column for condition in conditions)}
    if named:
        Discretiser(selection.table, "median", params.cuts).items([*named], conditions, 1, silent)


def _reported(rules: Rules, found: Findings) -> list[Rule]:
    items = found.items

    def texts(sides: IntArray) -> list[list[str]]:
        return [[items.texts[item] for item in side if item >= 0] for side in sides.tolist()]

    lifts = lift(rules.both, rules.antecedent_rows, rules.consequent_rows, items.rows)
    fields = {
        "antecedent": texts(rules.antecedents),
        "consequent": texts(rules.consequents),
        "support": (
            rules.both / (rules.consequent_rows if len(items.fixed) else items.rows)
        ).tolist(),
        "confidence": confidence(rules.both, rules.antecedent_rows).tolist(),
        "lift": lifts.tolist(),
        "p_value": found.test.p_values(rules.contingency(items.rows), rules.tests).tolist(),
        "rows": rules.both.tolist(),
    }
    records = zip(*fields.values(), strict=True)
    return _RULES.validate_python([dict(zip(fields, record, strict=True)) for record in records])


def _summary(found: Findings, rules: list[Rule], sets: list[list[str]]) -> str:
    total = found.counts.found
    best = rules[0]
    kind = "rule" if found.thresholds.alpha is None else "significant rule"
    shown = f", and listed the best {len(rules):,}" if total > len(rules) else ""
    return (
        f"Found {counted(total, kind)}, joining {sum(map(len, sets))} columns in "
        f"{counted(len(sets), 'associated set')}{shown}. First: {best}, "
        f"right in {best.confidence:.0%} of the rows it covers (lift {best.lift:.2f})."
    )


def _why_nothing(found: Findings, selection: Selection) -> str:
    counts = found.counts
    thresholds = found.thresholds
    if counts.rejected_as_design:
        return (
            f"No rules were found, but for {counts.rejected_as_design:,} among the experiment's "
            "settings alone. To see those, name a setting as the consequent."
        )
    if not counts.candidates:
        return (
            f"No rules were found: none holds in {100 * thresholds.support:g}% of the rows with a "
            f"confidence of {100 * thresholds.confidence:g}%. Lower min_support or min_confidence "
            "to look for rarer or weaker ones."
        )
    start = (
        f"No rules were found. Support and confidence alone would have passed {counts.candidates:,}"
    )
    if counts.rejected_by_lift == counts.candidates:
        return f"{start}, but none has a lift of {thresholds.lift:g}."
    scenarios = selection.scope.scenarios
    evidence = counted(scenarios, "scenario") if scenarios else counted(found.items.rows, "row")
    return f"{start}, but with {evidence} each could be chance, or has too little lift."


def _near_miss(
    found: Findings, selection: Selection, params: MineParams, progress: Progress
) -> str:
    """The best significant pair below the thresholds, where blanks or many values can hide one."""
    if found.thresholds.alpha is None or found.items.in_halves:
        return ""
    loose = {
        "min_support": default.RARE_SUPPORT,
        "min_confidence": 0,
        "min_lift": 1,
        "max_items": 2,
    }
    try:
        near = default.find_rules(
            selection, params.model_copy(update=loose), stage(progress, 0.95, 1)
        )
    except TooLarge:
        return ""
    return "".join(
        f" Below the thresholds, {rule} is significant, with support {rule.support:.2f} and "
        f"confidence {rule.confidence:.2f}."
        for rule in _reported(shortlist(near.rules, near.items, 1), near)
    )


def _warnings(found: Findings, rules: list[Rule], params: MineParams) -> list[str]:
    items = found.items
    warnings = []
    if found.searched_length < found.thresholds.max_items:
        warnings.append(
            f"Rules have at most {found.searched_length} items, because longer ones outgrow the "
            "search's cap. To see them, raise min_support or max_itemsets, fix a consequent, or "
            "read fewer columns."
        )
    if unused := sorted({*range(len(items.names))}.difference(items.columns.tolist())):
        warnings.append(
            f"No value of {listed(items.names[column] for column in unused)} is common enough to "
            "be in a rule; lower min_support to take them in."
        )
    doubtful = sum(rule.p_value > params.alpha for rule in rules)
    if found.thresholds.alpha is None and doubtful:
        warnings.append(
            f"These rules were not chosen by a test, and {doubtful:,} of them could be chance "
            f"(p > {params.alpha:g})."
        )
    return warnings
