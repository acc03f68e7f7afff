"""A dataset's key becomes a JSON list of column names, where it was one name."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Only values change. To alter a column SQLite rebuilds its table, which would cascade to runs.
    datasets = sa.table("datasets", sa.column("id"), sa.column("key"))
    connection = op.get_bind()
    keyed = connection.execute(sa.select(datasets).where(datasets.c.key.is_not(None))).all()
    for dataset, key in keyed:
        change = sa.update(datasets).where(datasets.c.id == dataset).values(key=json.dumps([key]))
        connection.execute(change)
