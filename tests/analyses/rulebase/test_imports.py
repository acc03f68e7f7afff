import subprocess
import sys

CLASSIFY = """
import sys, hotwash, polars
runs = polars.DataFrame({"x": [n % 17 for n in range(99)], "y": [n % 17 > 8 for n in range(99)]})
hotwash.analyse("classify", runs, {"target": "y"})
print("scipy.linalg" in sys.modules)
"""


def test_classify_loads_its_kernels_without_linear_algebra():
    """The first run may compile, and the compiler imports it."""
    printed = [subprocess.check_output([sys.executable, "-c", CLASSIFY]) for _ in range(2)]
    assert printed[-1].strip() == b"False"
