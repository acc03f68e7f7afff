"""Labeling campaigns."""
