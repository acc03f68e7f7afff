from concurrent.futures import ThreadPoolExecutor

import pytest

from hotwash.errors import Conflict, Unavailable
from hotwash.store import jobs, leases, models, queues
from hotwash.store.database import Database
from hotwash.store.tables import jobs as jobs_table
from tests.servers import eventually

OUTCOME = leases.Outcome(
    "Done.", '{"answer": 1}', None, models.NewVersion(b"file", "threat", ["x"])
)


def add_job(db, **values):
    request = {"kind": "train", "queue": "gpu", "dataset": "runs", "params": {}, "model": "air"}
    return jobs.add(db, **request | values, input={"snapshot": {}}, submitted_by="analyst")


def lapse(db):
    with db.writing() as connection:
        connection.execute(jobs_table.update().values(lease_ends_at=0))
    return leases.expire(db)


def test_each_job_is_claimed_once_however_many_workers_ask(db):
    added = [add_job(db) for _ in range(20)]
    with ThreadPoolExecutor(8) as workers:
        claims = list(workers.map(lambda n: leases.claim(db, "gpu", f"w{n}"), range(40)))
    assert sorted(claim.id for claim in claims if claim) == sorted(added)


def test_a_repeated_message_or_another_queue_claims_nothing(db):
    job_id = add_job(db)
    assert leases.claim(db, "mining", "w", job_id) is None
    assert leases.claim(db, "gpu", "w", job_id).attempts == 1
    assert leases.claim(db, "gpu", "w", job_id) is None


def test_a_job_that_needs_a_gpu_is_left_to_a_worker_that_has_one(db):
    wanted = [{"device": "cuda"}, {"device": "cuda"}, {"device": "auto"}, {}]
    added = [add_job(db, params=params) for params in wanted]
    queues.heartbeat(db, "fast", "gpu", "Some GPU", 2)
    taken = [leases.claim(db, "gpu", "plain", job_id) is not None for job_id in added]
    assert taken == [False, False, True, True]
    assert leases.claim(db, "gpu", "fast", added[0], device="Some GPU")
    queues.sign_off(db, "fast")
    assert leases.claim(db, "gpu", "plain").id == added[1]


def test_a_result_after_the_lease_is_discarded(db):
    job_id = add_job(db)
    frozen = leases.claim(db, "gpu", "frozen")
    assert leases.expire(db) == []
    assert lapse(db) == [(job_id, "gpu")]
    second = leases.claim(db, "gpu", "second")
    assert not leases.renew(db, frozen, 0.5, "late", [])
    assert not leases.succeed(db, frozen, OUTCOME)
    assert leases.succeed(db, second, OUTCOME)
    assert not leases.succeed(db, second, OUTCOME)
    job = jobs.get(db, job_id)
    assert (job.state, job.attempts, job.report) == ("succeeded", 2, {"answer": 1})
    assert [version.version for version in models.list_models(db)[0].versions] == [1]


def test_a_job_fails_when_its_process_has_died_three_times(db):
    job_id = add_job(db)
    while claim := leases.claim(db, "gpu", "w"):
        leases.record_crash(db, claim, "was killed by SIGSEGV")
    job = jobs.get(db, job_id)
    assert (job.state, job.attempts) == ("failed", 3)
    assert "SIGSEGV" in job.error


def test_lost_workers_count_separately_up_to_ten(db):
    job_id = add_job(db)
    while leases.claim(db, "gpu", "w"):
        lapse(db)
    job = jobs.get(db, job_id)
    assert (job.state, job.attempts) == ("failed", 10)


def test_a_released_job_has_nothing_counted_against_it(db):
    job_id = add_job(db)
    released = leases.claim(db, "gpu", "w")
    leases.release(db, released, "Stopping.")
    assert jobs.get(db, job_id).attempts == 0
    assert leases.claim(db, "gpu", "w").attempts == 1
    assert not leases.succeed(db, released, OUTCOME)


def test_cancelling_takes_the_lease_and_retrying_queues_again(db):
    job_id = add_job(db)
    claim = leases.claim(db, "gpu", "w")
    jobs.cancel(db, job_id, "operator")
    assert not leases.renew(db, claim, 0.5, "Fitting", [])
    assert not leases.succeed(db, claim, OUTCOME)
    jobs.retry(db, job_id, "operator")
    assert leases.succeed(db, leases.claim(db, "gpu", "w"), OUTCOME)
    with pytest.raises(Conflict, match="already succeeded"):
        jobs.cancel(db, job_id, "operator")


def test_old_jobs_go_unless_a_model_rests_on_them(db):
    kept, _ = add_job(db), add_job(db, model=None)
    while claim := leases.claim(db, "gpu", "w"):
        leases.succeed(db, claim, OUTCOME)
    waiting = add_job(db)
    assert jobs.delete_older_than(db, 1) == 0
    assert jobs.delete_older_than(db, 0) == 1
    assert {job.id for job in jobs.list_jobs(db, 10)} == {kept, waiting}


def test_queues_show_their_depth_and_each_workers_job(db):
    add_job(db), add_job(db)
    queues.heartbeat(db, "w", "gpu", "cpu", 2)
    claim = leases.claim(db, "gpu", "w")
    gpu, mining = queues.queue_statuses(db)
    assert (gpu.queued, gpu.running, gpu.workers[0].jobs) == (1, 1, [claim.id])
    assert (mining.queued, mining.oldest_wait_s, mining.workers) == (0, None, [])


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_worker_frozen_inside_a_write_does_not_keep_its_job(db, database_url):
    add_job(db)
    leases.claim(db, "gpu", "frozen")
    with db.writing() as connection:
        connection.execute(jobs_table.update().values(lease_ends_at=0))

    def freeze_while_renewing():
        with Database(database_url, stall_limit_s=0.3).writing() as connection:
            connection.execute(jobs_table.update().values(lease_ends_at=4e9))
            eventually(lambda: leases.expire(db))

    with pytest.raises(Unavailable):
        freeze_while_renewing()
    assert leases.claim(db, "gpu", "second").attempts == 2
