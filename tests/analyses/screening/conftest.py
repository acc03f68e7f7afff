import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def runs_of():
    """Synthetic runs with uniform factors `x0`, `x1`... Each target is a function of them."""

    def runs(rows, factors, noise=0.1, seed=0, **targets):
        rng = np.random.default_rng(seed)
        x = rng.random((rows, factors))
        frame = pl.DataFrame(x, schema=[f"x{n}" for n in range(factors)])
        values = {name: f(x.T) + noise * rng.normal(size=rows) for name, f in targets.items()}
        return frame.with_columns(**values).fill_nan(None)

    return runs
