"""The list of commands. Only the one that is asked for is imported, so the others cost nothing."""

import atexit
import gc
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

import typer

from hotwash.errors import HotwashError
from hotwash.schemas.registry import ANALYSES

# Each names a function, or a Typer app of subcommands.
_COMMANDS = {
    "up": ("up:up", "Run the whole suite on this machine."),
    "serve": ("serve:serve", "Run one service, as a container does."),
    "describe": ("describe:describe", "Show how a table was read."),
    "label": ("label.command:label", "Label runs in the terminal, and let a model label the rest."),
    "design": ("design:design", "Write a run plan for a pre-experiment."),
    "predict": ("predict:predict", "Apply a saved model to a table."),
    "evaluate": ("predict:evaluate", "Measure a saved model's error on labeled rows."),
    "rules": ("rules:rules", "Export a rule base, or build one from edited JSON."),
    "push": ("push:push", "Send runs to a running suite."),
    "datasets": ("datasets:app", "List, declare, correct and download datasets."),
    "campaigns": ("campaigns:app", "Open, audit, finish and export labeling campaigns."),
    "jobs": ("jobs:app", "Watch, cancel and retry jobs."),
    "models": ("models:app", "List, promote, upload and download models."),
    "token": ("tokens:app", "Issue and revoke tokens."),
    "backup": ("backup:backup", "Save everything that a suite holds to one file."),
    "restore": ("backup:restore", "Load a backup into an empty SQLite or PostgreSQL database."),
    "health": ("health:health", "Check one service on this host, as a container does."),
}


def build_app(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        help="Turn simulation runs into judgements.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    # An analysis has a command without an entry above. The list opens with the analyses.
    analyses = {kind: (None, analysis.purpose) for kind, analysis in ANALYSES.items()}
    for name, (where, purpose) in (analyses | _COMMANDS).items():
        if name != wanted:
            app.command(name, help=purpose, short_help=purpose)(lambda: None)
        elif where is None:
            from hotwash.cli.analysis import analysis_command

            app.command(name, help=purpose)(analysis_command(ANALYSES[name]))
        elif isinstance(command := resolve_name(f"hotwash.cli.{where}"), typer.Typer):
            app.add_typer(command, name=name, help=purpose)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    # Python's last collections would walk all that the libraries made, to free what exit frees.
    atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    wanted = next((word for word in arguments if word != "--"), None)
    # At their usual rate, collections slow imports and take most of a large report's time.
    # An analysis soon exits, so it can leave more garbage than a service.
    gc.set_threshold(500_000 if wanted in ANALYSES else 50_000)
    if arguments == ["--version"]:
        from importlib.metadata import version

        return print(f"hotwash {version('hotwash')}")
    try:
        build_app(wanted)(arguments, "hotwash")
    except (HotwashError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
