"""The commands and code in the README, the tutorial and the analyst's page run as printed."""

import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from hotwash.schemas.settings import Settings
from tests.suite.processes import Up

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def test_the_tutorial_and_the_readme_run_as_printed(tmp_path):
    pages = ["docs/tutorial.md", "docs/analysis.md", "README.md"]
    text = "".join((ROOT / page).read_text() for page in pages)
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    with closing(Up(tmp_path / "state")) as up:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        options = {"cwd": tmp_path, "env": up.environment | {"PATH": path, "no_proxy": "127.0.0.1"}}
        for language, code in blocks:
            command = [*RUNNERS[language], code.replace(":8601", f":{up.port + 1}")]
            done = subprocess.run(command, capture_output=True, text=True, **options)
            assert done.returncode == 0, code + done.stderr
    assert len((tmp_path / "labeled.csv").read_text().splitlines()) == 1201


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            headings = re.findall(r"^#+ (.*)", target.read_text() if anchor else "", re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in ["", *anchors], f"{page.name} links to {file}#{anchor}"


def test_every_setting_is_documented():
    documented = set(re.findall(r"HOTWASH_(\w+)", (ROOT / "docs" / "settings.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields}
