import subprocess
import sys

SCRIPT = """
import sys
import hotwash
import numpy as np
import polars as pl

x = np.random.default_rng(0).random((40, 3))
runs = pl.DataFrame(x).with_columns(y=x[:, 0])
hotwash.screen(runs, "y", folds=2, device="cpu")
hotwash.screen(runs, "y", folds=2, device="cpu", method="paper", epochs=1)
print(sorted({"torch", "xgboost", "sklearn", "scipy.stats"} & sys.modules.keys()))
"""


def test_screening_on_a_cpu_loads_none_of_the_slow_libraries():
    found = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert found.stdout.strip() == "[]"
