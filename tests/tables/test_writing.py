import polars as pl
import pytest

from hotwash.errors import InvalidInput
from hotwash.tables.writing import table_bytes, write_table


def test_names_and_words_stay_text_in_a_spreadsheet():
    frame = pl.DataFrame({"=name": ["=1+1", "@x", "+cmd", "-5", "ok"], "n": [-1] * 5})
    assert table_bytes(frame) == b"'=name,n\n'=1+1,-1\n'@x,-1\n'+cmd,-1\n-5,-1\nok,-1\n"


@pytest.mark.parametrize("name", ["absent/out.csv", "out.xlsx"])
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(InvalidInput, match="Can't write"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / name)
