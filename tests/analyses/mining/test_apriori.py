from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.analyses.mining import candidates, counting
from hotwash.analyses.mining.apriori import Apriori, SearchTooLarge
from hotwash.learning.packing import pack


def found(flags, least, length):
    levels = Apriori(10**6).levels(pack(flags), flags.shape[1], least)
    return {
        tuple(itemset): count
        for level in islice(levels, length)
        for itemset, count in zip(level.itemsets.tolist(), level.counts, strict=True)
    }


def by_hand(flags, least, length):
    sets = (s for size in range(1, length + 1) for s in combinations(range(len(flags)), size))
    return {s: count for s in sets if (count := flags[list(s)].all(axis=0).sum()) >= least}


@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([1, 64, 130, 3000]),
    density=st.sampled_from([0.02, 0.3, 0.9]),
)
def test_apriori_finds_what_trying_every_set_finds(seed, rows, density):
    rng = np.random.default_rng(seed)
    flags = rng.random((9, rows)) < density * rng.random((9, 1))
    least = int(rng.integers(1, 2 + rows * density**3 / 4))
    assert found(flags, least, 9) == by_hand(flags, least, 9)


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_counts_add_up_across_blocks_of_rows_and_threads(density, monkeypatch):
    monkeypatch.setattr(counting, "_MIN_WORDS_FOR_THREADS", 1)
    flags = np.random.default_rng(0).random((8, 70_001)) < density
    flags[:5, ::2000] = True
    assert found(flags, 2, 5) == by_hand(flags, 2, 5)


@pytest.mark.parametrize("rows", [255, 300, 70_000])
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_triples_bounded_through_opposite_items_are_all_found(rows, blanks, monkeypatch):
    monkeypatch.setattr(candidates.SubsetPruning, "cost", np.inf)
    rng = np.random.default_rng(rows)
    high = rng.normal(size=(6, rows)) + rng.normal(size=rows) > rng.normal(0, 0.5, (6, 1))
    halves = np.stack([high, ~high], axis=1) & (rng.random((6, 1, rows)) >= blanks)
    flags = np.delete(halves.reshape(12, rows), [2, 11], axis=0)
    least = rows // 12
    triples = found(flags, least, 3)
    assert list(triples.items()) == list(by_hand(flags, least, 3).items())


def test_itemsets_within_some_rows_are_also_counted_over_all():
    *flags, within = np.random.default_rng(0).random((8, 500)) < 0.6
    flags = np.array(flags)
    search = Apriori(10**6)
    *_, level = islice(search.levels(pack(flags), 500, 65, within=pack(within)), 3)
    meets = flags[level.itemsets].all(axis=1)
    assert len(level) == sum(len(s) == 3 for s in by_hand(flags[:, within], 65, 3)) > 0
    assert (level.counts == meets[:, within].sum(axis=1)).all()
    assert (level.overall == meets.sum(axis=1)).all()


def test_sparse_pairs_are_counted_across_several_batches():
    flags = np.random.default_rng(0).random((4000, 1024)) < 0.02
    bits = pack(flags)
    singles = next(Apriori(10**6).levels(bits, 1024, 5))
    assert isinstance(candidates.cheapest_generator(singles, bits, 1024, 5), candidates.SparsePairs)
    both = flags.astype(np.float32) @ flags.T.astype(np.float32)
    pairs = {s: count for s, count in found(flags, 5, 2).items() if len(s) == 2}
    assert pairs == {(a, b): both[a, b] for a, b in np.argwhere(np.triu(both, 1) >= 5).tolist()}


def test_each_itemset_knows_where_its_subsets_are():
    flags = np.random.default_rng(0).random((7, 200)) < 0.7
    *_, level = islice(Apriori(10**6).levels(pack(flags), 200, 45), 4)
    for position in range(4):
        subsets = level.shorter.itemsets[level.without[position]]
        assert (subsets == np.delete(level.itemsets, position, axis=1)).all()


def test_a_search_is_refused_only_when_it_is_over_its_cap():
    bits = pack(np.random.default_rng(0).random((30, 200)) < 0.5)
    total = sum(map(len, Apriori(10**6).levels(bits, 200, 20)))
    assert sum(map(len, Apriori(total).levels(bits, 200, 20))) == total
    with pytest.raises(SearchTooLarge, match="raise min_support"):
        list(Apriori(total - 1).levels(bits, 200, 20))
