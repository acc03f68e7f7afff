"""`hotwash backup` and `hotwash restore`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from hotwash.atomic_write import user_path
from hotwash.cli.up import Folder
from hotwash.client import Client
from hotwash.errors import InvalidInput, NotFound
from hotwash.schemas.settings import Settings
from hotwash.serving.suite import suite_database_url
from hotwash.store import backup as backups
from hotwash.store.database import Database


def backup(file: Path, folder: Folder = None) -> None:
    """Save everything that a suite holds to one new file. The suite may be running.

    It reads --dir, or else HOTWASH_DATABASE_URL, HOTWASH_URL or the usual folder.
    """
    if file.exists() or not file.parent.is_dir():
        raise InvalidInput(f"Can't write {str(file)!r}; name a new file in a folder that exists.")
    settings = _settings(folder)
    if _is_remote(settings):
        with Client() as client:
            client.back_up(file)
    elif settings.database_url is None and not settings.database_file.exists():
        raise NotFound(f"There is no suite in {settings.dir}; name its folder with --dir.")
    else:
        with closing(Database(suite_database_url(settings))) as db:
            backups.back_up(db, file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], folder: Folder = None
) -> None:
    """Load a backup into an empty suite: --dir, HOTWASH_DATABASE_URL or the usual folder."""
    settings = _settings(folder)
    if _is_remote(settings):
        raise InvalidInput(
            "Restoring writes to a database; set HOTWASH_DATABASE_URL, or use --dir."
        )
    if settings.database_url is None:
        settings.dir.mkdir(0o700, parents=True, exist_ok=True)
        settings.database_file.touch(0o600)
    with closing(Database(suite_database_url(settings))) as db:
        backups.restore(file, db)
    print(f"Restored {file}.")


def _settings(folder: Path | None) -> Settings:
    settings = Settings.from_environment()
    if folder is not None:
        settings.dir, settings.database_url, settings.url = user_path(folder), None, None
    return settings


def _is_remote(settings: Settings) -> bool:
    return settings.database_url is None and settings.url is not None
