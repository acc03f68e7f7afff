from contextlib import closing

import sqlalchemy as sa

from hotwash.jobs.heap import Heap
from hotwash.store.database import Database, sqlite_url


def test_tidying_frees_what_a_connection_keeps_of_a_large_value(tmp_path):
    with closing(Database(sqlite_url(tmp_path / "db"))) as db:
        heap = Heap(db)
        with db.reading() as connection:
            connection.execute(sa.select(sa.func.length(b"x" * 100_000_000)))
        before = heap.resident_bytes()
        heap.tidy()
        assert heap.resident_bytes() < before - 90_000_000
        db.ping()
