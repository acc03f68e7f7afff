"""Turns a file's bytes into UTF-8."""

import re
from codecs import BOM_UTF8
from io import BytesIO
from itertools import islice

from hotwash.errors import InvalidInput

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_WORD = re.compile(rb"[A-Za-z]*+(?:[\x80-\xff].?[a-z]*+)++", re.DOTALL)
_LINES = 2000


def as_utf8(data: bytes, source: str, named: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    import chardet

    encoding = named
    if not named:
        found = chardet.detect(_words(data), include_encodings=_ENCODINGS, compat_names=False)
        encoding = found["encoding"]
    if encoding is None:
        raise InvalidInput(f"{source} is not a table; give CSV, TSV, xlsx, Parquet, JSON or ARFF.")
    try:
        if encoding == "utf-8" and data.isascii():
            return data, encoding
        text = data.decode(encoding)
        return (data if encoding == "utf-8" else text.encode()).removeprefix(BOM_UTF8), encoding
    except LookupError:
        raise InvalidInput(f"There is no encoding {encoding!r}; try utf-8 or cp1252.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InvalidInput(
            f"{source}, line {line}: this is not {encoding} text; save it as UTF-8, or name its "
            "encoding with --encoding."
        ) from None


def _words(data: bytes) -> bytes:
    """The words beyond ASCII, each once. UTF-16 and binary files have no words, and stay whole.

    Chardet scores only the start of what it is given, where a table may have nothing but numbers.
    It also rules out Chinese when a few characters repeat, as a category's do.
    """
    if b"\0" in data[:1024]:
        return data
    lines = (line for line in BytesIO(b"" if data.isascii() else data) if not line.isascii())
    return b"\n".join(dict.fromkeys(_WORD.findall(b"".join(islice(lines, _LINES)))))
