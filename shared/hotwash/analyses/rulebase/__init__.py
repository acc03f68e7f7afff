"""Rule bases: ordered lists of rules that give each row a class.

Start at `paper/` for Wang's IDC, or `default/` for our search for a short list. `fitting.py` runs
either, `model.py` applies the rules, and `analysis.py` cross-validates them against `baseline.py`.
"""
