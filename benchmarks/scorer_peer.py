"""The peer: plain FastAPI routes that call XGBoost, with no tokens, intervals or metrics."""

import json
import os

import numpy as np
import xgboost
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
booster = xgboost.Booster({"nthread": 1}, model_file=os.environ["PEER_MODEL"])
CODES = {
    name: {word: code for code, word in enumerate(words)}
    for name, words in json.loads(booster.attr("words")).items()
}


class Track(BaseModel):
    id: str
    type: str
    speed: float
    heading: float
    jamming: str
    height: str
    distance: float


class Tracks(BaseModel):
    rows: list[Track]


class Result(BaseModel):
    id: str
    score: float


class Results(BaseModel):
    results: list[Result]


@app.post("/def", response_model=Results)
def score(tracks: Tracks):
    kind, jamming, height = CODES["type"], CODES["jamming"], CODES["height"]
    matrix = np.array(
        [
            [kind[t.type], t.speed, t.heading, jamming[t.jamming], height[t.height], t.distance]
            for t in tracks.rows
        ],
        np.float32,
    )
    pairs = zip(tracks.rows, booster.inplace_predict(matrix).tolist(), strict=True)
    return {"results": [{"id": track.id, "score": value} for track, value in pairs]}


@app.post("/async", response_model=Results)
async def score_on_the_event_loop(tracks: Tracks):
    """The quickest plain route, though a large batch blocks every other request."""
    return score(tracks)
