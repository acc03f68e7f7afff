import random

from hotwash.schemas.tokens import Caller
from hotwash_orchestrator.campaigns.cache import CampaignCache
from hotwash_orchestrator.campaigns.status import status


def test_a_campaign_read_afresh_equals_one_that_saw_every_change(suite, runs, experts, db):
    suite.push(runs(30))
    suite.create(overlap=0.3)
    rng = random.Random(0)

    def row():
        return rng.randrange(30)

    def label():
        return rng.choice(["satisfied", "unsatisfied"])

    actions = [
        lambda who: suite.label(1, who),
        lambda who: suite.post("/labels", who, row=row(), label=label()),
        lambda who: suite.post("/labels", who, row=row(), unsure=True),
        lambda who: suite.post("/undo", who),
        lambda _: suite.post("/labels", row=row(), label=label(), ruling=True),
        lambda _: suite.post("/second-look", rows=[row()]),
        lambda _: suite.post("/audits", size=2),
        lambda _: suite.api.post(f"/v1/datasets/d/runs/{row()}/withdraw"),
    ]
    for action in rng.sample(actions * 6, 48):
        action(rng.choice(experts))

    analyst = Caller(name="analyst", role="analyst")
    kept, rebuilt = (
        cache.open("c") for cache in (suite.api.app.state.campaign_cache, CampaignCache(db))
    )
    assert status(kept, analyst) == status(rebuilt, analyst)
    with kept.reading() as (_, one), rebuilt.reading() as (_, other):
        taught = [dict(side.pool.labeler(side.ledger).answers) for side in (one, other)]
    assert len(taught[0]) == status(kept, analyst).labeled > 5
    assert taught[0] == taught[1]


def test_an_unused_campaign_is_released_and_its_reservations_still_hold(campaign):
    cache, row = campaign.api.app.state.campaign_cache, campaign.next()["row"]
    cached = cache.open("c")
    cache.release_unused(3600)
    assert cache.open("c") is cached
    cache.release_unused(0)
    assert cache.open("c") is not cached
    assert campaign.next()["row"] == row
