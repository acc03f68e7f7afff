"""The nodes of a sum of decision trees in flat arrays, as a model file holds them."""

from dataclasses import dataclass

from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Nodes:
    """All but `base`, `roots` and `words` have one entry for each node."""

    base: FloatArray
    """One number, which every sum starts from."""
    roots: IntArray
    """Each tree's first node."""
    left: IntArray
    """A split's left child, or -1 at a leaf."""
    right: IntArray
    """A split's right child."""
    feature: IntArray
    """The column of the matrix that a split reads."""
    value: FloatArray
    """A leaf's value, or a split's threshold: the least number that goes right."""
    blank_right: BoolArray
    """Whether a split sends a blank right."""
    word_counts: IntArray
    """How many of `words` a split on a category takes. Any other node has 0."""
    words: IntArray
    """The category codes that go right, node after node. Every other code goes left."""
