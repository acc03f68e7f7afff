"""The SQL database, which holds runs, labels, jobs, models and tokens."""
