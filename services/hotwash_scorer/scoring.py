"""Rows in, results out: at once for a small request, and in turns for a large one."""

import asyncio
from array import array
from collections.abc import AsyncIterator, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import orjson

from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.scoring import MOST_EXPLAINED_VALUES, MOST_VALUES
from hotwash_scorer.rows import Batch
from hotwash_scorer.served import Columns, Result, Served

_EXPLAINED_AT_ONCE = 32
"""Explanations share one thread, so small steps let requests take turns on it."""
_MOST_REASONS = 5
"""In a refusal. The rows of a large request could each have a different one."""


def answer_at_once(served: Served, body: bytes) -> bytes | None:
    """`served`'s answer to a `body` that fits in one turn and has a usable row, or else None."""
    try:
        rows = orjson.loads(body)["rows"]
    except (ValueError, LookupError, TypeError):
        return None
    if type(rows) is not list or len(rows) > served.turn_rows or served.is_slow:
        return None
    batch = served.read(rows)
    if len(batch.errors) == len(rows):
        return None
    columns = served.predict(batch)
    served.drift.count_inputs(batch)
    if served.ranks:
        columns["rank"] = [1] if len(rows) == 1 else _ranks(columns["score"]).tolist()
    return served.opening + orjson.dumps(served.results(batch, columns)) + b"}"


async def answer(served: Served, results: AsyncIterator[list[Result]]) -> bytes:
    """The JSON of `served`'s answer, written as its `results` arrive."""
    pieces = [orjson.dumps(piece)[1:-1] async for piece in results]
    return b"".join([served.opening, b"[", b",".join(pieces), b"]}"])


async def score_in_turns(
    served: Served, pieces: Iterable[list[Any]], thread: Executor, explain: bool = False
) -> AsyncIterator[list[Result]]:
    """`served`'s results for the rows in `pieces`, a few at a time, with grounds if `explain`.

    Other requests are answered between any two steps.
    Python's part stays on the event loop, since in a thread it would hold the interpreter's lock
    for milliseconds at a time. Long kernels release that lock, so they go to the `thread`.
    """
    size = min(served.turn_rows, _EXPLAINED_AT_ONCE) if explain else served.turn_rows
    batches = await _read_in_turns(served, pieces, size, explain)

    answers: list[Columns] = []
    scores = array("d")
    predict = served.explain if explain else served.predict
    for batch in batches:
        await asyncio.sleep(0)
        if explain or served.is_slow:
            answers.append(await asyncio.wrap_future(thread.submit(predict, batch)))
        else:
            answers.append(predict(batch))
        scores.extend(answers[-1].get("score", ()))

    ranks = _ranks(scores)
    while batches:
        await asyncio.sleep(0)
        batch = batches.pop(0)
        columns = answers.pop(0)
        if served.ranks:
            own, ranks = np.split(ranks, [len(batch.matrix)])
            columns["rank"] = own.tolist()
        yield served.results(batch, columns)


def _ranks(scores: Sequence[float]) -> IntArray:
    order = np.negative(scores).argsort(kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(1, len(order) + 1)
    return ranks


async def _read_in_turns(
    served: Served, pieces: Iterable[list[Any]], size: int, explain: bool
) -> list[Batch]:
    most = (MOST_EXPLAINED_VALUES if explain else MOST_VALUES) // (len(served.fields) or 1)
    batches = []
    count = 0
    for rows in pieces:
        count += len(rows)
        if count > most:
            verb = "explains" if explain else "takes"
            raise TooLarge(f"This model {verb} {most:,} rows at most; send fewer at a time.")
        for start in range(0, len(rows), size):
            await asyncio.sleep(0)
            batches.append(served.read(rows[start : start + size]))
            served.drift.count_inputs(batches[-1])
        await asyncio.sleep(0)
    if not any(len(batch.matrix) for batch in batches):
        reasons = dict.fromkeys(error for batch in batches for error in batch.errors.values())
        raise InvalidInput(" ".join(["No row can be scored.", *list(reasons)[:_MOST_REASONS]]))
    return batches
