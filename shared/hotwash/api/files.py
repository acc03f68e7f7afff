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

    An infinite value becomes a blank, with a warning unless `missing="inf"` asks for that. The
    options settle what a file leaves open.

    Args:
        source: A path, or a polars or pandas DataFrame.
        encoding: The text's encoding, such as `gb18030`.
        sheet: Which sheet of a workbook to read.
        separator: The character between cells.
        header_line: The line that names the columns.
        decimal: The decimal mark, `.` or `,`.
        date_order: The order of day and month in a date such as 03/04/2025.
        types: The type of each column that should not be inferred, by name.
        missing: Further values to read as blanks.
        number_repeats: Number the columns that share a name, in place of refusing them.
        pad_rows: Fill short rows with blanks, in place of refusing them.
    """
    table = load_table(source, validated(ReadOptions, options))
    # A DataFrame carries no notes, so nothing that is done with it later could tell.
    for note in table.notes:
        if note.startswith(infinity.NOTE_START):
            warnings.warn(note, stacklevel=2)
    return table.frame


def load(path: str | PathLike[str]) -> Any:
    """Open the saved model at `path`, of any kind, ready to `predict`."""
    model = read_model(path)
    return resolve_name(_WRAPPERS[model.kind]).from_model(model)


def read_model(path: str | PathLike[str]) -> Model:
    """The bare model in the file at `path`, without the estimator that `load` wraps it in."""
    if not isinstance(path, str | PathLike):
        raise InvalidInput(f"Give the path of a model file, not a {type(path).__name__}.")
    try:
        return from_user_file(file_bytes(path))
    except DamagedModel as error:
        raise DamagedModel(error.args[0], repr(fspath(path))) from error


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write `model` to `path`, whole or not at all."""
    save(path, to_bytes(model))
