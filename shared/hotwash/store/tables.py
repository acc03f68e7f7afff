"""Every table. Times are Unix seconds on the database's clock."""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# Access

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("revoked_at", sa.Double),
    sa.Index(
        "uq_tokens_unrevoked_name",
        "name",
        unique=True,
        sqlite_where=sa.text("revoked_at IS NULL"),
        postgresql_where=sa.text("revoked_at IS NULL"),
    ),
)

# A sign-in code is a session that has not been opened yet.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("token_hash", sa.ForeignKey("tokens.hash", ondelete="CASCADE"), nullable=False),
    sa.Column("opened", sa.Boolean, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

# Datasets

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("rows", sa.Integer, nullable=False, default=0),
    sa.Column("withdrawn", sa.Integer, nullable=False, default=0),
    sa.Column("batches", sa.Integer, nullable=False, default=0),
    sa.Column("marks", sa.Integer, nullable=False, default=0),
    sa.Column("layout", sa.Integer, nullable=False, default=0),
    # The names of the key's columns as JSON text, or null for no key.
    sa.Column("key", sa.Text),
    sa.Column("allow_new_columns", sa.Boolean, nullable=False, default=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("changed_at", sa.Double),
    # JSON text, so that a busy writer can see that it is unchanged without parsing it.
    sa.Column("schema", sa.Text, nullable=False, default="{}"),
    sqlite_autoincrement=True,
)


def _dataset_key() -> sa.Column[int]:
    dataset = sa.ForeignKey("datasets.id", ondelete="CASCADE")
    return sa.Column("dataset_id", dataset, primary_key=True)


dataset_batches = sa.Table(
    "dataset_batches",
    metadata,
    _dataset_key(),
    sa.Column("batch", sa.Integer, primary_key=True),
    sa.Column("first_row", sa.Integer, nullable=False),
    sa.Column("rows_added", sa.Integer, nullable=False),
    sa.Column("pushed_by", sa.Text, nullable=False),
    sa.Column("pushed_at", sa.Double, nullable=False),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("digest", sa.Text),
    sa.Column("receipt", sa.Text),
    sa.UniqueConstraint("dataset_id", "idempotency_key"),
)

# Consecutive runs: a few as JSON in the row log, or many as a Parquet chunk.
dataset_pieces = sa.Table(
    "dataset_pieces",
    metadata,
    _dataset_key(),
    sa.Column("first_row", sa.Integer, primary_key=True),
    sa.Column("stop_row", sa.Integer, nullable=False),
    sa.Column("layout", sa.Integer, nullable=False),
    sa.Column("is_log", sa.Boolean, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Each withdrawal or restoration, in order.
dataset_marks = sa.Table(
    "dataset_marks",
    metadata,
    _dataset_key(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("spans", sa.JSON, nullable=False),
    sa.Column("marked_by", sa.Text, nullable=False),
    sa.Column("marked_at", sa.Double, nullable=False),
)

# Campaigns

campaigns = sa.Table(
    "campaigns",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("dataset_id", sa.ForeignKey("datasets.id"), nullable=False, index=True),
    sa.Column("settings", sa.JSON, nullable=False),
    # The job that finishes it. Jobs refer to campaigns, so this is no foreign key.
    sa.Column("job_id", sa.Text),
    # How it stood when last served, so that listing campaigns loads no dataset.
    sa.Column("labeled", sa.Integer, nullable=False, default=0),
    sa.Column("stop_reason", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    # A copy, so that the campaign outlives the stored model that it started from.
    sa.Column("start_model", sa.LargeBinary),
    sqlite_autoincrement=True,
)


def _campaign_key() -> sa.Column[int]:
    campaign = sa.ForeignKey("campaigns.id", ondelete="CASCADE")
    return sa.Column("campaign_id", campaign, primary_key=True)


campaign_answers = sa.Table(
    "campaign_answers",
    metadata,
    _campaign_key(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("row", sa.Integer, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # A position among the campaign's labels.
    sa.Column("label", sa.Integer),
    sa.Column("undoes", sa.Integer),
    sa.Column("note", sa.Text, nullable=False, default=""),
    sa.Column("expert", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("seconds", sa.Double),
    sa.Column("idempotency_key", sa.Text),
    sa.UniqueConstraint("campaign_id", "expert", "idempotency_key"),
)

campaign_holds = sa.Table(
    "campaign_holds",
    metadata,
    _campaign_key(),
    sa.Column("expert", sa.Text, primary_key=True),
    sa.Column("row", sa.Integer, primary_key=True),
    sa.Column("since", sa.Double, nullable=False),
)

campaign_audits = sa.Table(
    "campaign_audits",
    metadata,
    _campaign_key(),
    sa.Column("number", sa.Integer, primary_key=True),
    # The length of the record of answers when the model was frozen.
    sa.Column("answers", sa.Integer, nullable=False),
    sa.Column("population", sa.Integer, nullable=False),
    sa.Column("last_row", sa.Integer, nullable=False),
    sa.Column("rows", sa.JSON, nullable=False),
    sa.Column("guesses", sa.JSON, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False),
    sa.Column("started_by", sa.Text, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
)

# Jobs

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("dataset", sa.Text, nullable=False, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("progress", sa.Double, nullable=False, default=0.0),
    sa.Column("step", sa.Text, nullable=False, default=""),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("lost_workers", sa.Integer, nullable=False, default=0),
    # A new lease for each claim fences off every earlier one.
    sa.Column("lease", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("worker", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("summary", sa.Text),
    sa.Column("model", sa.Text),
    sa.Column("model_version", sa.Integer),
    sa.Column("campaign_id", sa.ForeignKey("campaigns.id", ondelete="SET NULL"), index=True),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("submitted_by", sa.Text, nullable=False),
    sa.Column("submitted_at", sa.Double, nullable=False, index=True),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("input", sa.JSON, nullable=False),
    sa.Index(None, "state", "queue", "submitted_at"),
    sa.UniqueConstraint("submitted_by", "idempotency_key"),
)

job_results = sa.Table(
    "job_results",
    metadata,
    sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("report", sa.Text, nullable=False),
    sa.Column("parquet", sa.LargeBinary),
)

job_log = sa.Table(
    "job_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("line", sa.Text, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("device", sa.Text, nullable=False),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)

# Models

models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("live", sa.Integer, nullable=False),
    sa.Column("latest", sa.Integer, nullable=False),
    # The versions that were live before, oldest first. A rollback takes the last.
    sa.Column("earlier", sa.JSON, nullable=False),
)

model_versions = sa.Table(
    "model_versions",
    metadata,
    sa.Column("name", sa.ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("summary", sa.Text),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("snapshot", sa.JSON(none_as_null=True)),
    sa.Column("file", sa.LargeBinary, nullable=False),
)
