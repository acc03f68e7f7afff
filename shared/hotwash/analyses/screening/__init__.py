"""Factor screening: which of the factors of an experiment move its results."""
