"""Labeling: which runs experts should judge, and what their answers say about the rest."""
