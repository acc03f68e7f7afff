"""Files that appear whole or not at all: each is written under another name, and then renamed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from hotwash.errors import InvalidInput


def user_path(path: str | PathLike[str]) -> Path:
    """With `~` as a shell reads it. `Path.expanduser` would refuse a name such as `~runs.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def atomic_write(path: Path, private: bool = False) -> Iterator[Path]:
    """An empty file that replaces `path` when the block ends, unless it ends in an error.

    A `private` file can be read only by its owner.
    """
    # A folder of its own also holds whatever a writer, such as SQLite, puts beside the file.
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        temporary = Path(folder, "file")
        temporary.touch(0o600 if private else 0o666)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file)
        temporary.replace(path)


def save(path: str | PathLike[str], data: bytes) -> None:
    """Write a file that a user named. If that fails, what it held before is still there."""
    path = user_path(path)
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must stay what it is.
            path.write_bytes(data)
            return
        with atomic_write(path.resolve()) as temporary:
            temporary.write_bytes(data)
            if path.exists():
                shutil.copymode(path, temporary)
    except OSError as error:
        raise InvalidInput(f"Can't write {str(path)!r}: {error.strerror}.") from None
