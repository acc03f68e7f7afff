"""Regression trees, boosted or as a forest, without a library's cost for each round."""
