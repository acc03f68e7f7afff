import subprocess
import sys

SCRIPT = """
import sys
import hotwash
from benchmarks.indicator_tables import related
from hotwash.demo.indicators import generate

assert hotwash.mine(generate()).rules
assert hotwash.mine(related(1000, 200, groups=50)).rules
assert hotwash.reduce(generate()).dropped
print(*{"numba", "scipy", "sklearn", "torch"} & {*sys.modules})
"""


def test_a_thousand_rows_are_mined_and_reduced_without_the_heavy_libraries():
    run = subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True, text=True)
    assert not run.stdout.strip()


AGAIN_AND_AGAIN = """
import sys
import hotwash
from benchmarks.indicator_tables import related

table = related(50_000, 43)
first = hotwash.mine(table).rules
assert "numba" not in sys.modules
assert any(hotwash.mine(table) and "numba" in sys.modules for _ in range(100))
assert hotwash.mine(table).rules == first
"""


def test_a_process_that_keeps_mining_moves_to_the_kernels_and_finds_the_same():
    subprocess.run([sys.executable, "-c", AGAIN_AND_AGAIN], check=True)
