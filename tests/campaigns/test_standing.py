import numpy as np
import polars as pl

from hotwash.campaigns.ledger import Ledger
from hotwash.campaigns.pool import CampaignPool
from hotwash.campaigns.standing import Standing
from hotwash.schemas.campaigns import Answer, NewCampaign
from hotwash.tables.table import Table


def test_the_overlap_is_the_share_of_runs_that_go_to_a_second_expert():
    settings = NewCampaign(name="c", dataset="d", labels=["a", "b"], overlap=0.2)
    rng = np.random.default_rng(0)
    pool = CampaignPool(Table(pl.DataFrame({"x": rng.random(5000)})), settings, None)
    ledger = Ledger(
        Answer(number=number, row=row, expert="A", kind="label", label="a", at=0)
        for number, row in enumerate(rng.choice(5000, 1000, replace=False), 1)
    )
    standing = Standing(settings, pool, ledger, [])
    assert 160 < len(list(standing.waiting_for("B"))) < 240
    assert list(standing.waiting_for("A")) == []
