"""The analyses. They touch no file, database or network."""
