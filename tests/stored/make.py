"""Stores a small suite's backup, an answers file, models of each kind, and their answers.

Run `python -m tests.stored.make tests/stored/NAME` at each release, and keep the older folders:
every later release must open them all. `release-0.2.0` was written by commit c775155.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import hotwash
from hotwash.demo import tracks
from tests.suite.processes import HOTWASH, Up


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


def half_done(client):
    """What a user can see of the campaign that is still open."""
    campaign = client.campaign("half-done")
    given = client.campaign_answers("half-done").select("row", "label", "note")
    return {"state": campaign.state, "labeled": campaign.labeled, "answers": given.to_dicts()}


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

    client.create_campaign("half-done", "tracks", labels=[True, False], ignore="verdict")
    for _ in range(8):
        row = client.next_run("half-done").row
        client.answer("half-done", row, runs["verdict"][row])
    # This run is still reserved when the backup is taken.
    client.next_run("half-done")
    return runs


def add_paper_models(client, runs, folder):
    """The published methods' models, which hold other arrays than the defaults' do."""
    fits = {
        "threat": ("train", {"target": "threat", "ignore": "verdict"}),
        "surrogate": ("screen", {"targets": "threat", "ignore": "verdict", "epochs": 2}),
        "rulebase": ("classify", {"target": "verdict", "ignore": "threat"}),
    }
    for name, (kind, params) in fits.items():
        file = folder / f"{name}-paper.hw"
        hotwash.analyse(kind, runs, params | {"method": "paper"}, out=file)
    labeler = hotwash.Labeler(runs.drop("verdict"), "paper")
    labeler.tell(range(16), runs["verdict"][:16])
    labeler.save(folder / "labeling-paper.hw")
    for file in folder.glob("*-paper.hw"):
        client.upload_model(file.stem, file)


def write_answers_file(runs, folder):
    runs.drop("verdict").write_csv(folder / "tracks.csv")
    command = [*HOTWASH, "label", "tracks.csv", "--json"]
    keys = "1\n2\n" * 4
    subprocess.run(command, input=keys, cwd=folder, text=True, check=True, capture_output=True)


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as state, closing(Up(Path(state, "suite"))) as up:
        client = up.client()
        runs = fill(client)
        rows = runs[:5].to_dicts()
        expected = {"rows": rows, "suite": answers(client), "half_done": half_done(client)}
        client.back_up(folder / "backup.db")

        add_paper_models(client, runs, folder)
        expected["predictions"] = {}
        for model in client.models():
            client.download_model(model.name, folder / f"{model.name}.hw")
            results = client.score(model.name, rows).results
            given = [result.label if result.score is None else result.score for result in results]
            expected["predictions"][model.name] = given
    write_answers_file(runs, folder)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
