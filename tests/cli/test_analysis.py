import json

import pytest
from typer.main import get_command

from hotwash.cli.main import build_app, main
from hotwash.schemas.registry import ANALYSES

OPTIONS = {
    "screen": ["--target", "losses", "--ignore", "verdict"],
    "train": ["--target", "losses"],
    "mine": [],
    "reduce": [],
    "classify": ["--target", "verdict"],
}


@pytest.fixture
def run(capsys, tmp_path, testbed_runs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOTWASH_DIR", str(tmp_path / "no-suite"))
    testbed_runs.write_csv("runs.csv")
    testbed_runs.clear().write_csv("empty.csv")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("kind", OPTIONS)
def test_an_analysis_prints_its_report_and_writes_one_page(run, tmp_path, kind):
    quick = ["--epochs", "5"] if kind == "screen" else []
    options = [*OPTIONS[kind], *quick, "--method", "paper", "--where", "status = 'ok'"]
    status, out, _ = run(kind, "runs.csv", *options, "--json", "--html", "report.html")
    report = ANALYSES[kind].report_schema.model_validate(json.loads(out))
    assert (status, report.method, report.scope.rows) == (0, "paper", 192)
    assert not {"run_id", "scenario", "seed"} & set(report.scope.inputs)
    assert "What was read" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train runs.csv --target loses", "did you mean 'losses'?"),
        ("train runs.csv --target jamming", "holds words such as"),
        ("train runs.csv", "'target' is required"),
        ("train empty.csv --target losses", "no rows"),
        ("train runs.csv --target losses --weight cost", "takes NAME=VALUE"),
        ("train runs.csv --target losses --out nowhere/m.hw", "a folder that exists"),
        ("mine runs.csv --seed many", "'seed': Input should be a valid integer"),
        ("mine nothing.csv", "nothing.csv"),
        ("mine", "Give either a FILE"),
        ("mine --dataset runs", "There is no token"),
        ("reduce runs.csv --out runs.csv", "would replace the input"),
        ("reduce empty.csv --out kept.xlsx", "Can't write a .xlsx file"),
        ("reduce --dataset runs --out kept.xlsx", "Can't write a .xlsx file"),
        ("serve miner", "Set HOTWASH_DATABASE_URL"),
    ],
)
def test_a_mistake_gets_one_line_on_standard_error_and_status_2(run, arguments, message):
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize("kind", ANALYSES)
def test_no_parameter_hides_another_option_of_its_command(kind):
    flags = [
        flag for one in get_command(build_app(kind)).commands[kind].params for flag in one.opts
    ]
    assert len(flags) == len(set(flags))
