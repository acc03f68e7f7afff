"""Cross-validation folds that keep a scenario's replicates together."""

import numpy as np

from hotwash.schemas.arrays import IntArray


def assign_folds(
    rows: int,
    folds: int,
    seed: int,
    groups: IntArray | None = None,
    classes: IntArray | None = None,
) -> IntArray:
    """Each row's fold, from 0, in a stratified group k-fold split.

    Dealing the groups out in the order of their classes gives each fold its share of each class.
    Scikit-learn's `StratifiedGroupKFold` loops over the groups in Python, and refuses a table with
    fewer rows of every class than folds.

    Args:
        rows: How many rows there are.
        folds: How many folds are wanted. With fewer groups than this, each group is a fold.
        seed: Shuffles the groups.
        groups: Each row's group, such as its scenario. By default each row is its own.
        classes: Each row's class. A group counts as the class of its last row.
    """
    groups = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    order = np.random.default_rng(seed).permutation(count)
    if classes is not None:
        group_classes = np.empty(count, dtype=np.int64)
        group_classes[groups] = classes
        order = order[np.argsort(group_classes[order], kind="stable")]
    fold_of_group = np.empty(count, dtype=np.int64)
    fold_of_group[order] = np.arange(count) % folds
    return fold_of_group[groups]
