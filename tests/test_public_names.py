import subprocess
import sys

import hotwash


def test_the_public_api_is_these_names():
    assert hotwash.__all__ == [
        *("Client", "HotwashError", "Labeler", "RuleClassifier", "ThreatModel", "analyse"),
        *("design", "frequent_itemsets", "load", "mine", "read_table", "reduce", "screen"),
    ]
    assert all(callable(getattr(hotwash, name)) for name in hotwash.__all__)


def test_importing_hotwash_and_listing_its_commands_loads_nothing_heavy():
    code = "import sys, hotwash.cli.main as m; m.build_app(None); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "polars", "pydantic", "sqlalchemy", "torch"} & set(loaded)
