"""What `hotwash up --demo` runs beside its suite, so that the demo's memory goes when it ends."""

import json
import shlex
import sys
from pathlib import Path

from hotwash.client import Client
from hotwash.demo.load import GENERATORS, load_dataset
from hotwash.demo.tracks import EXAMPLE
from hotwash.errors import HotwashError


def run_demo(client: Client, token_file: Path) -> None:
    print("Loading the demo, whose tables and labels are all synthetic.")
    jobs = []
    for name in GENERATORS:
        jobs += load_dataset(client, name)
        if jobs[-1].kind == "train" and client.wait(jobs[-1].id).state == "succeeded":
            print(_curl_line(f"{client.scorer_url}/v1/models/{jobs[-1].model}/score", token_file))
    for job in jobs:
        ended = client.wait(job.id)
        print(f"  {ended.kind:<9} {ended.dataset:<20} {ended.state} {ended.error or ''}")
    print("The demo's jobs have ended. Their reports are in the console.")


def _curl_line(url: str, token_file: Path) -> str:
    return (
        "Score a track with its synthetic threat model:\n\n"
        f'curl -H "Authorization: Bearer $(cat {shlex.quote(str(token_file))})"'
        f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps({'rows': [EXAMPLE]}))}"
        f" {url}\n"
    )


def main(url: str, token_file: Path) -> None:
    try:
        with Client(url, token_file.read_text()) as client:
            run_demo(client, token_file)
    except HotwashError as error:
        sys.exit(f"The demo stopped: {error}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
