"""The peer of the routes and pages: FastAPI over pandas, SQLite and XGBoost, with no tokens.

A route with no counterpart here is set beside `/floor`, which only reads or commits one row and
answers with as many bytes.
"""

import io
import os
import sqlite3
from contextlib import closing
from typing import Annotated

import pandas as pd
import xgboost
from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from benchmarks.sweep import peers
from benchmarks.sweep.tasks import TARGETS

app = FastAPI()
held = {}
Csv = Annotated[bytes, Body(media_type="text/csv")]


def connect():
    return closing(sqlite3.connect(os.environ["PEER_DATABASE"]))


def stored():
    with connect() as db:
        return pd.read_sql("SELECT * FROM runs", db)


with connect() as first:
    first.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS notes (note)")


@app.api_route("/floor", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
def floor(request: Request, size: int):
    reads = request.method == "GET"
    with connect() as db, db:
        db.execute("SELECT * FROM notes LIMIT 1" if reads else "INSERT INTO notes VALUES (1)")
    return Response(bytes(size))


@app.get("/page")
def page():
    with connect() as db:
        return HTMLResponse(pd.read_sql("SELECT * FROM runs LIMIT 20", db).to_html())


@app.post("/push")
def push(body: Csv):
    with connect() as db:
        return pd.read_csv(io.BytesIO(body)).to_sql("runs", db, if_exists="replace", index=False)


@app.post("/preview")
def preview(body: Csv):
    return Response(pd.read_csv(io.BytesIO(body)).describe(include="all").to_json())


@app.get("/describe")
def describe():
    return Response(stored().describe(include="all").to_json())


@app.get("/export")
def export():
    return Response(stored().to_csv(index=False))


@app.post("/prepare")
def prepare():
    runs = stored()
    inputs = runs.drop(columns=list(TARGETS))
    coded = peers.categorical(inputs.head(2000))
    data = xgboost.DMatrix(coded, runs["score"].head(2000), enable_categorical=True)
    held.update(inputs=inputs, verdicts=runs["verdict"], types=coded.dtypes)
    held["model"] = xgboost.train({"eta": 0.1, "max_depth": 6}, data, 100)


@app.post("/next")
def least_certain_run():
    return int(peers.label()(held["inputs"], held["verdicts"]).max(axis=1).argmin())


@app.post("/score")
def score(rows: Annotated[list[dict], Body(embed=True)]):
    return held["model"].inplace_predict(pd.DataFrame(rows).astype(held["types"])).tolist()


@app.get("/readyz")
def ready():
    return {}
