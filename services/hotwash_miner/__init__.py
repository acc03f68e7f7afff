"""The worker on the `mining` queue."""
