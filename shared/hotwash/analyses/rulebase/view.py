"""The page of a `classify` report."""

from hotwash.reports.blocks import Bars, Block, Facts, Grid, Lines, Series, Text
from hotwash.schemas.rulebase import READING, ClassifyReport, FirstLayer


def view(report: ClassifyReport) -> list[Block]:
    """The blocks that show `report`, in a terminal or a browser."""
    labels = [str(result.label) for result in report.classes]
    rules = [
        [
            number,
            rule.premise(report.units),
            str(rule.label),
            rule.support,
            _percent(rule.precision),
        ]
        for number, rule in enumerate(report.rules, 1)
    ]
    return [
        Grid("Rules", ["Rule", "If", "Then", "Rows", "Precision"], rules, terminal_rows=60),
        Text("How to read them", f"{READING} Rows and precision are on the training rows."),
        Facts(
            f"Accuracy on {report.held_out_rows:,} held-out rows",
            {
                "These rules": _percent(report.accuracy),
                "The commonest class": _percent(report.majority_accuracy),
                "A boosted model": _percent(report.boosted_accuracy),
                "Boosting would add": f"{100 * report.boosting_gain:+.1f} points",
            },
        ),
        Grid(
            "Classes",
            ["Class", "Rows", "Rules", "Recall", "Precision"],
            [
                [str(c.label), c.rows, c.rules, _percent(c.recall), _percent(c.precision)]
                for c in report.classes
            ],
        ),
        Grid(
            "Confusion matrix",
            ["True class", *(f"Given {label}" for label in labels)],
            [[label, *row] for label, row in zip(labels, report.confusion, strict=True)],
        ),
        *(_first_layer(report.first_layer) if report.first_layer else []),
    ]


def _first_layer(layer: FirstLayer) -> list[Block]:
    names = sorted(layer.relevance, key=lambda name: -layer.relevance[name])[:30]
    curve = Series("wrong coarse classes", list(range(1, len(layer.errors) + 1)), layer.errors)
    return [
        Bars("Attribute weights", "relevance", names, [layer.relevance[name] for name in names]),
        Lines("Training the Boltzmann machine", "stage", "share of rows", [curve]),
    ]


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
