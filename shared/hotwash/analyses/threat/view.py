"""A threat model's report: how well it predicts, and what it has learned."""

from hotwash.reports.blocks import Bars, Block, Facts, Grid, Lines, Scatter, Series
from hotwash.reports.views.evaluation import error_grid
from hotwash.schemas.threat import Effect, TrainReport

# The labels of more bars would not be legible. The table has every attribute.
_MAX_BARS = 25


def view(report: TrainReport) -> list[Block]:
    """The `report` as blocks, which the terminal and the HTML page both draw."""
    errors = {contender.name: contender for contender in report.comparison}
    top = report.effects[:_MAX_BARS]
    parts = ", ".join(f"{name} ({weight:.0%})" for name, weight in report.parts.items())
    return [
        error_grid("Cross-validated error", "Model", errors),
        Scatter(
            "Predicted against actual",
            f"Actual {report.target}",
            "Predicted without that row",
            report.actual,
            report.predicted,
            diagonal=True,
        ),
        Grid(
            "Attributes",
            ["Attribute", "Importance", "Lowest score at", "Highest score at"],
            [(effect.name, effect.importance, *_extremes(effect)) for effect in report.effects],
            terminal_rows=12,
        ),
        Bars(
            "Importance",
            "Share of all contributions",
            [effect.name for effect in top],
            [effect.importance for effect in top],
        ),
        *(_curve(effect, report.target) for effect in report.effects if effect.scores),
        Facts(
            "The model",
            {
                "Parts": parts,
                "Trees": report.trees,
                "Target's transform": report.transform,
                "Profile": report.profile or "none",
            },
        ),
    ]


def _extremes(effect: Effect) -> tuple[str | float | None, ...]:
    """The attribute's values at which the mean score is lowest and highest."""
    if len(set(effect.scores)) < 2:
        return None, None
    return tuple(effect.values[effect.scores.index(end(effect.scores))] for end in (min, max))


def _curve(effect: Effect, target: str) -> Block:
    title = f"Effect of {effect.name}"
    mean = f"Mean predicted {target}"
    if isinstance(effect.values[0], str):
        ranked = sorted(zip(effect.scores, map(str, effect.values), strict=True), reverse=True)
        return Bars(title, mean, [name for _, name in ranked], [score for score, _ in ranked])
    axis = f"{effect.name} ({effect.unit})" if effect.unit else effect.name
    return Lines(title, axis, mean, [Series(effect.name, effect.values, effect.scores)])
