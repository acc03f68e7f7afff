"""Active learning: experts label a few runs, and a model labels the rest.

analysis, api, view     the entry points: a job, Python, and the report's page
labeler                 holds a pool and its answers, and asks a strategy what to do next
strategy                the interface that the methods share
paper, tri_training     the published method, PCALTT, and its baselines
default/                our method: a Gaussian-process classifier beside two forests
forest                  grows the trees of both
model, predictor/       the fitted model, which is all that the scorer loads
calibration, audit, shares      confidence, measured accuracy, and each label's share
pool, labels, warm_start        the runs, their labels, and an earlier model's
layout, run_index, series       runs that have a row for each step or entity
"""
