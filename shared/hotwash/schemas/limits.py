"""The most that a table, an upload or a request may hold."""

MOST_BYTES = 2**30
"""An upload, and a compressed file once it is unpacked."""
MOST_COLUMNS = 5000
MOST_CELLS = 300_000_000
"""Rows times columns, blanks included, in one file or push."""
MOST_NESTING = 8
"""Objects within objects, in JSON and Parquet."""
LONGEST_NAME = 300
"""Characters in a column's name."""
MOST_MODEL_BYTES = 2**28
"""A model file that is uploaded."""
MOST_BODY_BYTES = 2**23
"""The body of a request to the orchestrator that is neither a table nor a model."""
