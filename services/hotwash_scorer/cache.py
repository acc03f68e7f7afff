"""A copy of the listing and the model files, for a start while the database is down."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from hotwash.atomic_write import atomic_write
from hotwash.store.catalog import Listing

log = logging.getLogger(__name__)


class Cache:
    """Each `database` has its own folder under `home`, which only its owner can open.

    Scoring never depends on it: what can't be written is skipped, and what is damaged is absent.
    """

    def __init__(self, home: Path, database: sa.URL) -> None:
        self.folder = home / "scorer" / _identity(database)
        self._listing = self.folder / "listing.json"

    def listing(self) -> Listing | None:
        """The listing that was kept last, if it can be trusted."""
        try:
            # Whoever could write here could admit a token of their own.
            status = self.folder.stat()
            if os.name == "posix" and (status.st_mode & 0o077 or status.st_uid != os.geteuid()):
                log.warning("The cache in %s is open to other users, so it is unused.", self.folder)
                return None
            return Listing.model_validate_json(self._listing.read_bytes())
        except (OSError, ValueError):
            return None

    def keep_listing(self, listing: Listing) -> None:
        """Store `listing`, and drop the model files that it no longer names."""
        kept = listing.digests()
        written = self._write(self._listing, listing.model_dump_json().encode())
        with suppress(OSError):
            if not written:
                # An older listing may hold a token that has since been revoked.
                self._listing.unlink()
            for path in self.folder.glob("*.hw"):
                if path.stem not in kept:
                    path.unlink(missing_ok=True)

    def file(self, digest: str) -> bytes | None:
        """The model file whose SHA-256 is `digest`, if it is here and whole."""
        try:
            data = (self.folder / f"{digest}.hw").read_bytes()
        except OSError:
            return None
        return data if hashlib.sha256(data).hexdigest() == digest else None

    def keep_file(self, digest: str, data: bytes) -> None:
        """Store a model file's `data` under its `digest`."""
        self._write(self.folder / f"{digest}.hw", data)

    def _write(self, path: Path, data: bytes) -> bool:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(path, private=True) as temporary:
                temporary.write_bytes(data)
        except OSError as error:
            log.warning("The cache can't be written, so a restart needs the database: %s", error)
            return False
        return True


def _identity(url: sa.URL) -> str:
    """Everything in the URL that picks a database. A new password picks the same one."""
    name = Path(url.database or "").resolve() if url.drivername == "sqlite" else url.database
    query = sorted(item for item in url.query.items() if item[0] != "password")
    parts = (url.drivername, url.username, url.host, url.port, str(name), query)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
