import subprocess
import sys

SCRIPT = """
import sys
import hotwash
from benchmarks.indicator_tables import related
from hotwash.demo.indicators import generate

assert hotwash.mine(generate()).rules
assert hotwash.mine(related(1000, 200, groups=50)).rules
assert hotwash.mine(related(50_000, 43)).rules
assert hotwash.reduce(generate()).dropped
print(*{"numba", "scipy", "sklearn", "torch"} & {*sys.modules})
"""


def test_tables_are_mined_and_reduced_without_the_heavy_libraries():
    run = subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True, text=True)
    assert not run.stdout.strip()
