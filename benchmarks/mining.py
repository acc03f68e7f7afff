"""Frequent itemsets and `mine` against rusket, PyFIM and mlxtend, and the truth of what is found.

A peer gets its input ready-made in the form that it likes best, and Hotwash the same pandas frame
as rusket and mlxtend. An algorithm that takes twice the best time in a first trial is dropped.
mlxtend's Apriori and rusket's FP-growth enter only on the small tables with a length limit.
"""

import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hotwash
from benchmarks.harness import arguments, print_table, side_by_side
from benchmarks.indicator_tables import independent, planted_links, related

MLXTEND_CELLS = 2e9
"""mlxtend's default Apriori holds a byte for each row, candidate and item. More is not tried."""


def halves(table: pl.DataFrame):
    """Each column as two flags, above and not above its median."""
    high = table.select((pl.all() > pl.all().median()).name.suffix("_high"))
    return high.hstack(high.select((~pl.all()).name.suffix("_not"))).to_pandas()


def baskets(rows: int, items: int):
    """About ten items to a row, some far commoner than others, with a few bundles."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(items) + 30)
    flags = np.zeros((rows, items), dtype=bool)
    picks = rng.choice(items, (rows, 10), p=popularity / popularity.sum())
    flags[np.arange(rows)[:, None], picks] = True
    for _ in range(100):
        flags[np.ix_(rng.random(rows) < 0.003, rng.choice(items, 4))] = True
    return pl.DataFrame(flags, orient="row").to_pandas()


def miners(flags, support: float, length: int | None, slow: bool) -> dict[str, Callable]:
    import fim
    import rusket
    from mlxtend import frequent_patterns

    rows = [np.flatnonzero(row).tolist() for row in flags.to_numpy()]
    least = -int(np.ceil(support * len(flags) - 1e-9))
    limit = {} if length is None else {"zmax": length}
    calls = {
        "rusket eclat": partial(rusket.eclat, flags, support, max_len=length),
        "PyFIM eclat": partial(fim.eclat, rows, supp=least, **limit),
        "PyFIM fpgrowth": partial(fim.fpgrowth, rows, supp=least, **limit),
    }
    if slow:
        calls["rusket fpgrowth"] = partial(rusket.fpgrowth, flags, support, max_len=length)
        calls["mlxtend apriori"] = partial(
            frequent_patterns.apriori, flags, support, True, length, low_memory=True
        )
    return calls


def race(name: str, flags, support: float, length: int | None, skip: str = "") -> list[object]:
    calls = miners(flags, support, length, slow=flags.size < 400_000 and length is not None)
    trials = {}
    for peer, call in calls.items():
        if not (skip and peer.startswith(skip)):
            start = time.perf_counter()
            call()
            trials[peer] = time.perf_counter() - start
    close = {peer: calls[peer] for peer in trials if trials[peer] < 2 * min(trials.values())}
    ours = partial(hotwash.frequent_itemsets, flags, support, length)
    from_polars = partial(hotwash.frequent_itemsets, pl.from_pandas(flags), support, length)
    rounds = 15 if min(trials.values()) < 0.05 else 2
    seconds = side_by_side({"pandas": ours, "polars": from_polars, **close}, rounds)
    best = min(close, key=seconds.__getitem__)
    found = ours()
    theirs = calls["rusket eclat"]()
    same = _counted(found["items"].to_list(), found["support"], len(flags)) == _counted(
        theirs["itemsets"], theirs["support"], len(flags)
    )
    size = f"{len(flags):,} x {flags.shape[1]}"
    times = [1000 * seconds[key] for key in ("pandas", "polars", best)]
    return [name, size, support, len(found), same, *times, best, times[2] / times[0]]


def _counted(itemsets, supports, rows: int) -> dict[frozenset, int]:
    return {frozenset(s): round(p * rows) for s, p in zip(itemsets, supports, strict=True)}


def print_races(races: Iterator[list[object]]) -> None:
    names = ["Table", "Size", "Support", "Itemsets", "Identical"]
    times = ["Hotwash ms", "From polars ms", "Peer ms", "Fastest peer", "Speed-up"]
    print_table([*names, *times], races)


def categories(data: Path | None) -> Iterator[tuple[str, object]]:
    """The real tables of a few thousand rows that hold only words."""
    for path in sorted(data.glob("*.csv")) if data else []:
        table = hotwash.read_table(path)
        if table.height > 2000 and {*table.dtypes} == {pl.String}:
            yield path.stem, table.to_dummies().cast(pl.Boolean).to_pandas()


def small(data: Path | None) -> None:
    tables = [("related", halves(related(3000, 43))), ("unrelated", halves(independent(3000, 20)))]
    print_races(race(name, flags, 0.1, 4) for name, flags in [*tables, *categories(data)])


def large(data: Path | None) -> None:
    """PyFIM, which trails rusket at 100,000 rows, is not run at a million."""
    print_races(
        race(name, halves(make(rows, columns)), support, 4, skip="PyFIM" if rows > 1e5 else "")
        for name, make, rows, columns, support in [
            ("related", related, 100_000, 20, 0.1),
            ("unrelated", independent, 100_000, 20, 0.2),
            ("related", related, 1_000_000, 20, 0.2),
        ]
    )


def awkward(data: Path | None) -> None:
    def races() -> Iterator[list[object]]:
        yield race("sparse", baskets(50_000, 2000), 0.001, 4)
        yield race("sparse, any length", baskets(10_000, 2000), 0.0005, None)
        yield race("related, any length", halves(related(3000, 30)), 0.05, None)
        for name, flags in categories(data):
            yield race(f"{name}, any length", flags, 0.1, None)

    print_races(races())


def with_mlxtend(table: pl.DataFrame) -> object:
    from mlxtend.frequent_patterns import apriori, association_rules

    flags = halves(table)
    lean = table.height * 3 * 100_000 > MLXTEND_CELLS
    itemsets = apriori(flags, 0.2, use_colnames=True, max_len=4, low_memory=lean)
    return association_rules(itemsets, len(flags), min_threshold=0.6)


def whole(data: Path | None) -> None:
    def rows() -> Iterator[list[object]]:
        for count in (1000, 10_000, 50_000):
            table = related(count, 43)
            calls = {"ours": partial(hotwash.mine, table), "theirs": partial(with_mlxtend, table)}
            seconds = side_by_side(calls, rounds=3 if count == 1000 else 1)
            yield [count, seconds["ours"], seconds["theirs"], seconds["theirs"] / seconds["ours"]]

    print_table(["Rows", "Hotwash s", "mlxtend s", "Speed-up"], rows())


def million(data: Path | None) -> None:
    def rows() -> Iterator[list[object]]:
        for name, groups in (("in eight groups", 8), ("all related", 1)):
            table = related(1_000_000, 43, groups)
            start = time.perf_counter()
            found = hotwash.mine(table).counts.found
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            yield [name, found, time.perf_counter() - start, round(peak)]
            del table

    print_table(["43 indicators", "Rules", "Seconds", "Peak MB so far, with the table"], rows())


def truth(data: Path | None) -> None:
    seeds = range(200)
    noise = {
        "1,000 rows": partial(independent, 1000, 43),
        "100 rows": partial(independent, 100, 43),
        **{
            f"30 x 20 replicates, {share:.0%} of variance between scenarios": partial(
                independent, 600, 43, scenarios=30, between=share
            )
            for share in (0.2, 0.5, 0.9, 1.0)
        },
    }
    print_table(
        ["43 independent columns", f"Tables with any rule, of {len(seeds)}"],
        (
            [name, sum(bool(hotwash.mine(make(seed=seed)).rules) for seed in seeds)]
            for name, make in noise.items()
        ),
    )
    rows = []
    for method in ("default", "paper"):
        found = 0
        other = 0
        for seed in seeds:
            table, links = planted_links(seed)
            rules = hotwash.mine(table, method=method).rules
            sets = [frozenset(i.split()[0] for i in r.antecedent + r.consequent) for r in rules]
            found += len(links & {*sets})
            other += sum(columns not in links for columns in sets)
        rows.append([method, f"{found} of {len(links) * len(seeds)}", other])
    print_table(["Method", "Planted links found", "Other rules"], rows)


PARTS = {f.__name__: f for f in (small, large, awkward, whole, million, truth)}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS).parse_args()
    PARTS[options.part](options.data)
