"""One folder for each question. The methods touch no file, database or network."""
