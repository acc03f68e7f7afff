"""A user's file, to a typed table, to a numeric matrix."""
