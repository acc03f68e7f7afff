"""Dropping the indicators that the others explain (Cheng and You), with a promise."""
