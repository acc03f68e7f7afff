import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from hotwash.schemas.models import Promotion
from hotwash.store import models, tokens
from hotwash.store.catalog import Listing
from hotwash.store.database import Database
from hotwash.store.migrate import migrate
from hotwash_scorer.cache import Cache
from tests.scorer.rig import TRACK, bearer, live_version, metric, post, running_scorer, store
from tests.servers import Postgres, eventually


def promote(db, version):
    models.promote(db, "air", Promotion(version=version))


def labels(response):
    return {result["label"] for result in response.json()["results"]}


def test_versions_are_served_as_they_are_stored_promoted_and_deleted(
    db, database_url, tmp_path, rules
):
    with running_scorer(database_url, tmp_path) as scorer:
        assert post(scorer, [TRACK]).status_code == 404
        store(db, "air", rules(500.0))
        assert live_version(scorer) == 1
        store(db, "air", rules(400.0))
        assert labels(post(scorer, [TRACK], version=2)) == {"High"}
        assert labels(post(scorer, [TRACK])) == {"Low"}
        assert post(scorer, [TRACK], version=3).status_code == 404

        promote(db, 2)
        eventually(lambda: live_version(scorer) == 2)
        assert metric(scorer, "hotwash_model_live_version", model="air") == 2
        models.roll_back(db, "air")
        eventually(lambda: live_version(scorer) == 1)
        models.delete_version(db, "air", 2)
        eventually(lambda: post(scorer, [TRACK], version=2).status_code == 404)

        models.delete_model(db, "air", force=True)
        store(db, "air", rules(300.0))
        eventually(lambda: labels(post(scorer, [TRACK])) == {"High"})
        models.delete_model(db, "air", force=True)
        eventually(lambda: post(scorer, [TRACK]).status_code == 404)


def test_a_switch_drops_no_request_and_never_mixes_versions(scorer, shared_db, rules):
    for cut in (500.0, 400.0):
        store(shared_db, "switching", rules(cut))
    seen = set()

    def ask(count):
        while len(seen) < 4:
            response = post(scorer, [TRACK] * count, "switching")
            seen.add((count, response.json()["version"], *labels(response)))

    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(ask, count) for count in (1, 3000)]
        eventually(lambda: len(seen) == 2)
        models.promote(shared_db, "switching", Promotion(version=2))
        for future in asking:
            future.result()
    assert seen == {(1, 1, "Low"), (3000, 1, "Low"), (1, 2, "High"), (3000, 2, "High")}


@pytest.fixture
def fragile():
    """A PostgreSQL server that the test may stop, and a database on it."""
    server = Postgres()
    url = server.new_database()
    db = Database(url)
    migrate(db)
    yield server, url, db
    db.close()
    server.close()


def test_scoring_goes_on_through_an_outage_and_a_restart_during_it(fragile, tmp_path, rules):
    server, url, db = fragile
    other = server.new_database()
    store(db, "air", rules())
    client, revoked = bearer(db, "client"), bearer(db, "client", "lost")
    with running_scorer(url, tmp_path) as scorer:
        assert live_version(scorer) == 1
        # The version that is promoted can't be loaded, so the one before it stays.
        promote(db, store(db, "air", rules(), file=b"damaged"))
        assert post(scorer, [TRACK], version=2).status_code == 503
        tokens.revoke(db, "lost")
        brief = bearer(db, "client", expires_in_days=3 / 86400)
        eventually(lambda: post(scorer, [TRACK], headers=revoked).status_code == 401)

        server.stop()
        eventually(lambda: metric(scorer, "hotwash_scorer_database_up") == 0)
        assert post(scorer, [TRACK], headers=client).json()["version"] == 1
        assert scorer.get("/readyz").status_code == 200

    with running_scorer(other, tmp_path) as stranger:
        refusal = post(stranger, [TRACK], headers=client)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")
        assert stranger.get("/readyz").status_code == 503

    with running_scorer(url, tmp_path) as scorer:
        assert post(scorer, [TRACK], headers=client).json()["version"] == 1
        assert post(scorer, [TRACK], headers=revoked).status_code == 401
        eventually(lambda: post(scorer, [TRACK], headers=brief).status_code == 401)
        eventually(lambda: scorer.get("/readyz").is_success)

        server.start()
        promote(db, store(db, "air", rules(400.0)))
        eventually(lambda: live_version(scorer) == 3)

    cached = list((tmp_path / "scorer").glob("*/*"))
    assert cached
    for path in [*cached, cached[0].parent]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
        assert path.is_dir() or client["Authorization"].split()[1].encode() not in path.read_bytes()


def test_scoring_does_not_need_a_cache_that_can_be_written(shared_db, tmp_path):
    (tmp_path / "file").touch()
    with running_scorer(str(shared_db.engine.url), tmp_path / "file") as scorer:
        assert live_version(scorer) == 1


def test_a_cache_belongs_to_one_database_whatever_its_password(tmp_path):
    def cache(url):
        return Cache(tmp_path, sa.make_url(url))

    empty = Listing(grants={}, models={})
    cache("postgresql://me:old@db/runs").keep_listing(empty)
    assert cache("postgresql://me:new@db/runs").listing() == empty
    for other in ("me@db/other", "me@db:5433/runs", "me@db2/runs", "me@db/runs?host=db2"):
        assert cache(f"postgresql://{other}").listing() is None


def test_a_cache_that_is_damaged_or_open_to_others_is_not_believed(tmp_path):
    cache = Cache(tmp_path, sa.make_url("sqlite:///hotwash.db"))
    cache.keep_listing(Listing(grants={}, models={}))
    cache.keep_file("0" * 64, b"another file")
    assert cache.file("0" * 64) is None
    cache.folder.chmod(0o777)
    assert cache.listing() is None
    cache.folder.chmod(0o700)
    assert cache.listing() is not None
    (cache.folder / "listing.json").write_text('{"grants"')
    assert cache.listing() is None


def test_a_start_with_a_damaged_live_version_serves_the_one_that_was_live_before(
    db, database_url, tmp_path, rules
):
    store(db, "air", rules(500.0))
    promote(db, store(db, "air", rules(400.0)))
    store(db, "air", rules(600.0))
    for _ in range(2):
        promote(db, store(db, "air", rules(), file=b"damaged"))
    store(db, "never", rules(), file=b"damaged")
    with running_scorer(database_url, tmp_path) as scorer:
        assert live_version(scorer) == 2
        eventually(lambda: metric(scorer, "hotwash_model_live_version", model="air") == 2)
        assert post(scorer, [TRACK], version=5).status_code == 503
        assert post(scorer, [TRACK], "never").status_code == 503
        promote(db, 3)
        eventually(lambda: live_version(scorer) == 3)
