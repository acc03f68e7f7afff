"""Association rules among indicators (Cheng and You), and a test of each.

Start at `paper.py` for the published method, or `default.py` for ours. Both run `search.py`:

    items.py, splits.py        a table becomes items, such as `range_km > 120`
    apriori.py                 frequent itemsets, through levels.py, candidates.py and counting.py
    rules.py, significance.py  itemsets become rules, which are filtered and tested
    ranking.py                 which rules to list, and which columns they join
"""
