"""A file's bytes. It imports no polars, so that a command that only sends them starts quickly."""

import gzip
import zlib
from io import BytesIO
from os import PathLike, fspath

from hotwash.atomic_write import user_path
from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.limits import MOST_BYTES


def file_bytes(path: str | PathLike[str]) -> bytes:
    try:
        return user_path(path).read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it is no file's name"
        raise InvalidInput(f"Can't read {fspath(path)[:200]!r}: {reason}.") from None


def unzipped(data: bytes, source: str) -> bytes:
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(data)) as file:
            while block := file.read(2**24):
                if unpacked.write(block) and unpacked.tell() > MOST_BYTES:
                    raise TooLarge(f"{source} unpacks to over {MOST_BYTES >> 20:,} MB; split it.")
    except (OSError, EOFError, zlib.error):
        raise InvalidInput(f"{source} is damaged or cut short; compress it again.") from None
    return unpacked.getvalue()
