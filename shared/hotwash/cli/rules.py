"""`hotwash rules`: a rule base as text, JSON or SQL, and back from edited JSON."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hotwash.analyses.rulebase.model import RuleBase
from hotwash.analyses.rulebase.predictor.coarse import class_feature
from hotwash.analyses.rulebase.predictor.forms import to_json, to_text
from hotwash.analyses.rulebase.predictor.sql import to_sql
from hotwash.api.files import read_model, save_model
from hotwash.api.predictions import rated_rows, reading_for
from hotwash.cli.output import check_outputs
from hotwash.errors import InvalidInput
from hotwash.tables.matrix import to_matrix
from hotwash.tables.reading import load_table
from hotwash.tables.table import Table


def rules(
    model: Annotated[Path, typer.Argument(help="A model file, or a rule base's JSON.")],
    form: Annotated[
        Literal["text", "json", "sql"], typer.Option("--format", help="The form to print.")
    ] = "text",
    table: Annotated[
        Path | None,
        typer.Option(help="Count each rule's rows and precision afresh, on this labeled table."),
    ] = None,
    rule_numbers: Annotated[
        bool, typer.Option("--rule-numbers", help="Make the SQL give the rule that fires.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Also save the rules as a model file.")] = None,
) -> None:
    """Export a rule base, or build a model file from edited JSON."""
    check_outputs(table, out)
    base = read_model(model)
    if not isinstance(base, RuleBase):
        raise InvalidInput(
            f"{str(model)!r} is a {base.kind} model; give one that `hotwash classify` made."
        )
    if out is not None and out.suffix.lower() in (".json", ".sql", ".txt"):
        raise InvalidInput(
            "--out writes a model file, such as rules.hw; to keep an export, redirect the output."
        )
    if table is not None:
        base = _measured_on(base, load_table(table, reading_for(base)))
    forms = {"text": to_text, "json": to_json, "sql": lambda base: to_sql(base, rule_numbers)}
    print(forms[form](base), end="")
    if out is not None:
        save_model(base, out)


def _measured_on(base: RuleBase, table: Table) -> RuleBase:
    frame = rated_rows(table, base.targets[0])
    truth = to_matrix(frame, [class_feature(base.targets[0], base.classes)])[:, 0]
    return base.measured(to_matrix(frame, base.features), truth.astype(int))
