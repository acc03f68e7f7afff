"""Stores a small suite's backup, one model of each kind, and their answers.

Run `python -m tests.stored.make tests/stored/NAME` when a format changes, and keep the older
folders: every later release must open them all.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from hotwash.demo import tracks
from tests.suite.processes import Up


def answers(client):
    """What a user can see of the stored suite."""
    return {
        "runs": client.runs("tracks").write_csv(),
        "labels": client.campaign_labels("verdicts").select("label", "source").rows(named=True),
        "answers": client.campaign_answers("verdicts")
        .select("row", "label", "note")
        .rows(named=True),
        "summaries": [client.report(client.job(job.id)).summary for job in client.jobs()],
        "models": {model.name: model.live for model in client.models()},
    }


def fill(client):
    runs = tracks.generate(rows=40)
    runs = runs.with_columns(verdict=runs["threat"] > runs["threat"].median())
    client.push("tracks", runs[:39])
    client.push("tracks", runs[39:].to_dicts())
    client.withdraw("tracks", row=3)
    client.create_campaign("verdicts", "tracks", labels=[True, False], ignore="verdict")
    for row in range(10, 26):
        client.answer("verdicts", row, runs["verdict"][row], note="synthetic")
    jobs = [
        client.finish_campaign("verdicts", model="labeling"),
        client.submit(
            "train", "tracks", {"target": "threat", "ignore": "verdict", "model": "threat"}
        ),
        client.submit(
            "screen", "tracks", {"targets": "threat", "ignore": "verdict", "model": "surrogate"}
        ),
        client.submit(
            "classify", "tracks", {"target": "verdict", "ignore": "threat", "model": "rulebase"}
        ),
        client.submit("mine", "tracks"),
        client.submit("reduce", "tracks"),
    ]
    assert {client.wait(job.id).state for job in jobs} == {"succeeded"}
    return runs[:5].to_dicts()


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as state, closing(Up(Path(state, "suite"))) as up:
        client = up.client()
        rows = fill(client)
        predictions = {}
        for model in client.models():
            client.download_model(model.name, folder / f"{model.name}.hw")
            results = client.score(model.name, rows).results
            predictions[model.name] = [r.label if r.score is None else r.score for r in results]
        expected = {"rows": rows, "predictions": predictions, "suite": answers(client)}
        client.back_up(folder / "backup.db")
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
