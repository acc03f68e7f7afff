"""Stores what release 0.2.0 made of a log of steps: a campaign, an answers file and a model.

That release took each row for a run, and read the settings too. With it first on the path, run
`python -m tests.stored.make_steps tests/stored/steps-0.2.0`.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.step_logs import outbreaks
from tests.suite.processes import Up


def log():
    return outbreaks(range(1, 25), ticks=6)


def judged(run):
    return "satisfied" if run["ill"] < 7 else "unsatisfied"


def seen(client):
    """What a user can see of the stored campaign."""
    campaign = client.campaign("steps")
    return {
        "runs": campaign.runs,
        "labeled": campaign.labeled,
        "accuracy": campaign.accuracy.statement,
        "export": client.campaign_labels("steps").write_csv(),
        "shares": [share.share for share in client.campaign_shares("steps", ["beds"])],
    }


def campaign(client, folder):
    runs = log()
    client.push("log", runs)
    client.create_campaign("steps", "log")
    for row in range(18):
        client.answer("steps", row, judged(runs.row(row, named=True)))
    client.start_audit("steps", 6)
    for _ in range(6):
        run = client.next_run("steps")
        client.answer("steps", run.row, judged(run.values))
    job = client.wait(client.finish_campaign("steps").id)
    client.download_model("steps", folder / "steps.hw")
    client.back_up(folder / "backup.db")
    return {"campaign": seen(client), "inputs": client.report(job).scope.inputs}


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as state, closing(Up(Path(state, "suite"))) as up:
        expected = campaign(up.client(), folder)
        log().write_csv(file := Path(state, "log.csv"))
        command = ["hotwash", "label", file, "--answers", folder / "answers.jsonl", "--json"]
        subprocess.run(command, input="1\n2\n" * 6, text=True, check=True, capture_output=True)
    (folder / "seen.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
