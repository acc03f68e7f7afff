"""The worker on the `gpu` queue."""
