"""Sums of decision trees as arrays, and their predictor."""
