"""Threat scoring: a model that gives each row a score, an interval and its contributions.

analysis.py     `train`: fits the model and writes the report
paper.py        the published method, step by step
default/        our method
methods.py      runs either method by name
fitting/        the steps that both methods share
comparison.py   the report's table of errors; `effects.py` has its importances and curves
model.py        the fitted model; `predictor/` has its parts
importing.py    a model that XGBoost trained elsewhere
profile.py      the paper's six attributes of an air track
api.py view.py  the scikit-learn estimator, and the report as blocks
"""
