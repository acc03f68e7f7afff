"""Turns a file's bytes into UTF-8."""

import re
from codecs import BOM_UTF8
from itertools import chain

from hotwash.errors import InvalidInput

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "cp1252"),
)
# A rare GB18030 character holds digits. None holds a byte below them, so blocks end on one.
_WORD = re.compile(rb"(?:[\x81-\x9a][0-9][\x81-\xfe][0-9]|[@-~\x80-\xff])++")
_CHARACTERS = re.compile(rb"[\x80-\xff]{2,}")
_BLOCK_END = re.compile(rb"[\0-/]|\Z")
_BLOCK_BYTES = 2**14
_MOST_BLOCKS = 64


def as_utf8(data: bytes, source: str, named: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    import chardet

    encoding = named
    if encoding is None:
        evidence = _evidence(data)
        encoding = chardet.detect(
            evidence, max_bytes=len(evidence) + 1, include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
    if encoding is None:
        raise InvalidInput(f"{source} is not a table; give CSV, TSV, xlsx, Parquet or JSON.")
    if encoding == "ascii" and not named:
        encoding = "utf-8"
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


def _evidence(data: bytes) -> bytes:
    """The words beyond ASCII from all along a file, each once.

    Chardet scores only the start of what it is given, where a table may have nothing but numbers.
    It also rules out Chinese when a few characters repeat, as a category's do.
    """
    if b"\0" in data[:_BLOCK_BYTES]:
        # UTF-16 and binary files show in the pattern of their bytes, and have no such words.
        return data[: _MOST_BLOCKS * _BLOCK_BYTES]
    blocks, start = [], 0
    while start < len(data):
        end = _BLOCK_END.search(data, start + _BLOCK_BYTES).end()  # type: ignore[union-attr]
        if not data[start:end].isascii():
            blocks.append((start, end))
        start = end
    spread = blocks[:: len(blocks) // _MOST_BLOCKS + 1]
    words = dict.fromkeys(chain.from_iterable(_WORD.findall(data, *block) for block in spread))
    # Words that differ only in ASCII letters beside the same characters are repeats too.
    stems = {tuple(_CHARACTERS.findall(word)) or word: word for word in words if not word.isascii()}
    # The end stays open, so that a file cut inside a character is not taken for another encoding.
    end_mark = b"\n" if data[-1:].isascii() else b""
    return b"\n".join(stems.values()) + end_mark
