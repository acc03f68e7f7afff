import subprocess
import sys

SCRIPT = """
import sys
from hotwash.api.analyses import analyse
from hotwash.demo.indicators import generate

assert analyse("mine", generate(), {}).report.rules
assert analyse("reduce", generate(), {}).report.dropped
print(*{"numba", "scipy", "sklearn", "torch"} & {*sys.modules})
"""


def test_a_small_table_is_mined_and_reduced_without_the_heavy_libraries():
    run = subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True, text=True)
    assert not run.stdout.strip()
