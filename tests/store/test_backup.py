import threading
from contextlib import closing

import pytest

from hotwash.errors import Conflict, InvalidInput
from hotwash.schemas.tokens import NewToken
from hotwash.store import jobs, leases, tokens
from hotwash.store.backup import back_up, restore
from hotwash.store.database import Database, sqlite_url
from hotwash.store.tables import metadata
from tests.store.test_leases import OUTCOME, add_job


def contents(db):
    with db.reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }


def finish_a_job(db):
    add_job(db)
    leases.succeed(db, leases.claim(db, "gpu", "w"), OUTCOME)


@pytest.fixture(params=["into sqlite", "into postgresql"])
def target(request, tmp_path, postgres):
    url = sqlite_url(tmp_path / "new.db") if "sqlite" in request.param else postgres.new_database()
    with closing(Database(url)) as database:
        yield database


def test_a_backup_moves_everything_between_kinds_of_database(db, target, tmp_path):
    finish_a_job(db)
    secret = tokens.issue(db, NewToken(name="bench", role="testbed")).token
    back_up(db, tmp_path / "backup")
    restore(tmp_path / "backup", target)
    assert contents(target) == contents(db)
    assert tokens.holder(target, secret).name == "bench"
    finish_a_job(target)
    assert [job.model_version for job in jobs.list_jobs(target, 5)] == [2, 1]
    with pytest.raises(Conflict, match="already holds"):
        restore(tmp_path / "backup", target)


def test_a_backup_taken_during_writes_is_of_one_moment(db, tmp_path):
    finish_a_job(db)
    done = threading.Event()
    writer = threading.Thread(target=lambda: [finish_a_job(db) for _ in iter(done.is_set, True)])
    writer.start()
    try:
        back_up(db, tmp_path / "backup")
    finally:
        done.set()
        writer.join()
    with closing(Database(sqlite_url(tmp_path / "backup"))) as backup:
        tables = contents(backup)
    succeeded = sum(job.state == "succeeded" for job in tables["jobs"])
    assert succeeded == len(tables["job_results"]) == len(tables["model_versions"]) > 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"a,b\n" * 99, lambda data: data[:9000]]
)
def test_a_file_that_is_no_backup_is_refused(db, tmp_path, damage):
    file = tmp_path / "backup"
    back_up(db, file)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InvalidInput, match="not a Hotwash backup"):
        restore(file, db)
