"""Fitted models as plain arrays: their predictors and their file format."""
