"""Tables and models, to and from files."""

import warnings
from os import PathLike, fspath
from pkgutil import resolve_name
from typing import Any

import polars as pl

from hotwash.analyses.model_file import from_user_file, to_bytes
from hotwash.atomic_write import save
from hotwash.errors import DamagedModel, InvalidInput
from hotwash.learning.model import Model
from hotwash.schemas.base import validated
from hotwash.schemas.reading import ReadOptions
from hotwash.tables import infinity
from hotwash.tables.files import file_bytes
from hotwash.tables.reading import TableSource, load_table

# Each has a class method `from_model`.
_WRAPPERS = {
    "labeling": "hotwash.analyses.labeling.api:Labeler",
    "rulebase": "hotwash.analyses.rulebase.api:RuleClassifier",
    "surrogate": "hotwash.analyses.screening.api:SurrogateModel",
    "threat": "hotwash.analyses.threat.api:ThreatModel",
}


def read_table(source: TableSource, **options: Any) -> pl.DataFrame:
    """Read a table as every analysis reads it.

    The options settle what a file leaves open: `encoding`, `sheet`, `separator`, `header_line`,
    `decimal`, `date_order`, `types`, `missing`, `number_repeats` and `pad_rows`.

    An infinite value becomes a blank, with a warning unless `missing="inf"` asks for that.
    """
    table = load_table(source, validated(ReadOptions, options))
    # A DataFrame carries no notes, so nothing that is done with it later could tell.
    for note in table.notes:
        if note.startswith(infinity.NOTE_START):
            warnings.warn(note, stacklevel=2)
    return table.frame


def load(path: str | PathLike[str]) -> Any:
    """Open any saved model, ready to `predict`."""
    model = read_model(path)
    return resolve_name(_WRAPPERS[model.kind]).from_model(model)


def read_model(path: str | PathLike[str]) -> Model:
    if not isinstance(path, str | PathLike):
        raise InvalidInput(f"Give the path of a model file, not a {type(path).__name__}.")
    try:
        return from_user_file(file_bytes(path))
    except DamagedModel as error:
        raise DamagedModel(error.args[0], repr(fspath(path))) from error


def save_model(model: Model, path: str | PathLike[str]) -> None:
    save(path, to_bytes(model))
