"""Trees laid out for the kernel in `subtrees`.

**Binning.** A *binning* turns one column's values into one-byte bins, so that every split becomes
`bin > threshold`. A number's bin is its rank among the thresholds that the trees use in its column.
A category's bin is 1 if it is in a split's set, and otherwise 0. A column has one binning for each
side that blanks go to, for each set of categories, and for each 255 thresholds.

**Subtrees.** Each tree is cut into complete subtrees of three levels. Their seven splits are
numbered as in a binary heap, so a step is `2 * split + 1 + goes_right`, with no branch:

              0
          1       2
        3   4   5   6          splits
       0 1 2 3 4 5 6 7         exits: each is a leaf, or the top of another subtree

A leaf above the last level is copied downwards, under splits that send every row left. One subtree
is a row of 32 uint32, which is two cache lines:

    | 0 to 6   | 7 to 13    | 14 to 21     | 22 to 29 | 30           | 31     |
    | BINNING  | THRESHOLD  | LEAF_INDEX   | EXIT     | DESCENDANTS  | unused |

- `BINNING`, `THRESHOLD`: what each split reads, and the last bin that it sends left.
- `LEAF_INDEX`: for each exit, the index within its tree of the leftmost leaf at or below it.
- `EXIT`: a leaf's float32 bits, or `LINK` plus the number of the next subtree.
- `DESCENDANTS`: in a tree's top subtree, how many more subtrees that tree has.

Thresholds and leaf indices repeat their byte four times, so that one load fills a vector with them.
"""

from typing import Any

import numpy as np

from hotwash.learning.trees.nodes import Nodes
from hotwash.schemas.arrays import Array, IntArray

# Three levels are the most whose fields fit in two cache lines.
LEVELS = 3
SPLITS = 2**LEVELS - 1
EXITS = 2**LEVELS

BINNING = 0
THRESHOLD = BINNING + SPLITS
LEAF_INDEX = THRESHOLD + SPLITS
EXIT = LEAF_INDEX + EXITS
DESCENDANTS = EXIT + EXITS
FIELDS = 32

LINK = np.uint32(0xFF800000)
"""The bits of float32's minus infinity. No finite leaf has these or any higher bits."""
MOST_NODES = 2**32 - int(LINK) - 1
"""As many as the bits above `LINK` can number."""

BLOCK = 16
"""Thresholds are searched in blocks of this many, which is 64 bytes and one vector comparison."""
THRESHOLDS_WIDTH = BLOCK + BLOCK * BLOCK
"""A binning's row of thresholds: the last of each block as an index, and then the blocks."""
TREES_AT_ONCE = 4
"""How many trees' leaves a row adds for each load and store of its total."""

_LARGEST_BYTE = 255
_REPEAT_BYTE = 0x01010101
_MOST_LEAF_CELLS_PER_NODE = 32
"""One large tree among many small ones would make the table of leaves huge, and mostly empty."""


def pack(nodes: Nodes) -> tuple[Any, ...]:
    """The arrays that `add_trees` takes for `nodes`.

    They are the subtrees, the table of leaves, the number of trees, and the three tables of
    `_binnings`. The base becomes the first tree, a single leaf.
    """
    roots = np.append(len(nodes.left), nodes.roots)
    left = np.append(nodes.left, -1)
    right = np.append(nodes.right, -1)
    value = np.append(nodes.value, nodes.base).astype(np.float32)
    tree_count = len(roots)

    members, tree_of = _partition(roots, left, right)
    splits = members[:, :SPLITS]
    exits = members[:, SPLITS:]
    subtrees = np.zeros((len(members), FIELDS), np.uint32)

    is_split = left[splits] >= 0
    tables, binning, threshold = _binnings(nodes, splits[is_split])
    subtrees[:, BINNING:THRESHOLD][is_split] = binning
    subtrees[:, THRESHOLD:LEAF_INDEX] = _LARGEST_BYTE
    subtrees[:, THRESHOLD:LEAF_INDEX][is_split] = threshold

    exit_bits = value.view(np.uint32).copy()
    exit_bits[members[tree_count:, 0]] = LINK + np.arange(tree_count, len(members))
    subtrees[:, EXIT:DESCENDANTS] = exit_bits[exits]
    subtrees[:tree_count, DESCENDANTS] = np.bincount(tree_of) - 1

    # Without a table of leaves, the kernel walks the trees.
    leaves = np.zeros((0, 0), np.float32)
    leftmost, leaf_index = _leftmost_leaves(exits, tree_of, left)
    highest = leaf_index.max()
    if highest <= _LARGEST_BYTE and tree_count * highest < _MOST_LEAF_CELLS_PER_NODE * len(left):
        padded_count = tree_count + -tree_count % TREES_AT_ONCE
        leaves = np.zeros((padded_count, highest + 1), np.float32)
        leaves[tree_of[:, None], leaf_index] = value[leftmost]
        subtrees[:, LEAF_INDEX:EXIT] = leaf_index
    subtrees[:, THRESHOLD:EXIT] *= _REPEAT_BYTE
    return subtrees, leaves, tree_count, *tables


def _partition(roots: IntArray, left: IntArray, right: IntArray) -> tuple[IntArray, IntArray]:
    """Each subtree's nodes in heap order, and its tree. A leaf stands in for the nodes below it.

    Subtree t is the top of tree t. The other subtrees follow, tree by tree, parents first.
    """
    tops = roots
    trees = np.arange(len(roots))
    found_members = []
    found_trees = []
    while len(tops):
        levels = [tops[:, None]]
        for _ in range(LEVELS):
            parents = levels[-1][..., None]
            children = np.concatenate([left[parents], right[parents]], axis=2)
            levels.append(np.where(left[parents] < 0, parents, children).reshape(len(tops), -1))
        found_members.append(np.hstack(levels))
        found_trees.append(trees)
        goes_on = left[levels[-1]] >= 0
        tops = levels[-1][goes_on]
        trees = trees[goes_on.nonzero()[0]]
    tree_of = np.concatenate(found_trees)
    is_lower = np.arange(len(tree_of)) >= len(roots)
    order = np.lexsort((tree_of, is_lower))
    return np.vstack(found_members)[order], tree_of[order]


def _leftmost_leaves(
    exits: IntArray, tree_of: IntArray, left: IntArray
) -> tuple[IntArray, IntArray]:
    """The leftmost leaf at or below each exit: as a node, and as an index within its tree."""
    leftmost = exits
    while (left[leftmost] >= 0).any():
        leftmost = np.where(left[leftmost] >= 0, left[leftmost], leftmost)
    tree_keys = tree_of[:, None] * len(left)
    keys, rank = np.unique(tree_keys + leftmost, return_inverse=True)
    return leftmost, rank - np.searchsorted(keys, tree_keys)


def _binnings(nodes: Nodes, splits: IntArray) -> tuple[tuple[Array, ...], IntArray, IntArray]:
    """Three tables, and for each of `splits` its binning and the last bin that it sends left.

    - `binnings` has a row for each: its column, a blank's bin, and the start and the length of its
      set in `bitsets`. Those of numbers have a length of 0, and come first.
    - `thresholds` has a row for each binning of numbers, padded with NaN.
    - `bitsets` has the sets of categories, one after another.
    """
    bitsets, set_of = _category_sets(nodes)
    set_of = set_of[splits]
    is_set = set_of > 0
    sort_keys = [nodes.blank_right[splits], set_of, nodes.feature[splits], is_set]
    value = np.where(is_set, 0, nodes.value[splits])

    # In this order, splits that can share a binning are neighbours, with thresholds rising.
    order = np.lexsort([value, *sort_keys])
    starts_group = np.any([_starts_run(key[order]) for key in sort_keys], axis=0)
    starts_threshold = starts_group | _starts_run(value[order])
    threshold_number = np.cumsum(starts_threshold) - 1
    first_of_group = np.maximum.accumulate(np.where(starts_group, threshold_number, 0))
    sorted_rank = (threshold_number - first_of_group) % _LARGEST_BYTE
    starts_binning = starts_threshold & (sorted_rank == 0)

    rank = np.empty_like(order)
    rank[order] = sorted_rank
    binning = np.empty_like(order)
    binning[order] = np.cumsum(starts_binning) - 1

    first = order[starts_binning]
    lengths = np.array([len(bitset) // 8 for bitset in bitsets])
    starts = np.cumsum(lengths) - lengths
    columns = [
        nodes.feature[splits[first]],
        nodes.blank_right[splits[first]] * _LARGEST_BYTE,
        starts[set_of[first]],
        lengths[set_of[first]],
    ]
    binnings = np.column_stack(columns).astype(np.uint32)

    thresholds = np.full((np.count_nonzero(~is_set[first]), THRESHOLDS_WIDTH), np.nan, np.float32)
    thresholds[binning[~is_set], BLOCK + rank[~is_set]] = value[~is_set]
    thresholds[:, :BLOCK] = thresholds[:, 2 * BLOCK - 1 :: BLOCK]
    joined_bitsets = np.frombuffer(b"".join(bitsets), "<u8").copy()
    return (binnings, thresholds, joined_bitsets), binning, rank


def _starts_run(values: Array) -> Array:
    """Which of `values` differ from the one before. The first does."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _category_sets(nodes: Nodes) -> tuple[list[bytes], IntArray]:
    """The distinct bitsets, and which each node has. The first is empty, for every other node."""
    numbers = {b"": 0}
    set_of = np.zeros(len(nodes.left), np.int64)
    ends = np.cumsum(nodes.word_counts)
    for node in np.flatnonzero(nodes.word_counts):
        codes = nodes.words[ends[node] - nodes.word_counts[node] : ends[node]]
        set_of[node] = numbers.setdefault(_bitset(codes, nodes.blank_right[node]), len(numbers))
    return list(numbers), set_of


def _bitset(codes: IntArray, has_blank: bool) -> bytes:
    """Whole uint64: a bit for a blank, one for each code, and a last 0 for all higher codes."""
    bits = np.zeros((codes.max() + 2) // 64 * 64 + 64, bool)
    bits[0] = has_blank
    bits[codes + 1] = True
    return np.packbits(bits, bitorder="little").tobytes()
