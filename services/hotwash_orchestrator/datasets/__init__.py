"""Datasets: pushes, declarations, withdrawals and downloads."""
