import numpy as np
import polars as pl
import pytest
from scipy.stats import qmc


@pytest.fixture(params=range(3), ids=["as written", "reversed", "shuffled"])
def reorder(request):
    """Puts a table's columns in one of three orders."""

    def reordered(frame):
        orders = [frame.columns, frame.columns[::-1]]
        orders.append(np.random.default_rng(5).permutation(frame.columns).tolist())
        return frame.select(orders[request.param])

    return reordered


@pytest.fixture(scope="session")
def clinic():
    """Synthetic runs of a clinic, one for each point of a Latin hypercube, with no ids.

    `wait` depends on `arrivals` and `nurses`, by way of `queue`.
    """

    def runs(count=150, seed=0):
        rng = np.random.default_rng(seed)
        arrivals, nurses, beds, parking = qmc.LatinHypercube(4, rng=rng).random(count).T
        queue = np.exp(1.5 * arrivals - nurses + rng.normal(0, 0.15, count))
        wait = 12 * queue + rng.normal(0, 0.5, count)
        return pl.DataFrame(
            {
                "arrivals": 5 + 20 * arrivals,
                "nurses": (2 + 6 * nurses).astype(int),
                "beds": 10 + 30 * beds,
                "parking": parking,
                "queue": queue,
                "wait": wait,
                "walkouts": rng.poisson(wait / 2 + 3 * beds),
            }
        )

    return runs


@pytest.fixture(scope="session")
def herd():
    """A synthetic log of each day of each run. `feed` alone makes the `mass` grow."""

    def log(runs=40, days=12, seed=0):
        rng = np.random.default_rng(seed)
        run, day = np.indices((runs, days)).reshape(2, -1)
        feed, shade, fence = rng.random((3, runs))[:, run]
        walk = rng.normal(0, 0.3, (2, runs, days)).cumsum(axis=2).reshape(2, -1)
        return pl.DataFrame(
            {"trial": run + 1, "tick": day, "feed": feed, "shade": shade, "fence": fence}
            | {"mass": 50 + feed * day + walk[0], "thirst": 9 - shade * day + walk[1]}
        )

    return log
