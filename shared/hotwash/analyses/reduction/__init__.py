"""Dropping the indicators that the others explain (Cheng and You), with a promised R².

Start at `paper.py` for the published method, or `default.py` for ours. Both begin from the
correlations of `indicators.py`, and state each drop as a formula from `formulas.py`.

The linear algebra is NumPy's, because importing SciPy would slow the start of every `reduce`.
"""
