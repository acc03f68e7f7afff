"""How well some columns predict another, by forward selection on ranks."""

import math
from dataclasses import dataclass

import numpy as np

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.structure.levels import Column

# A category's commonest levels get a term each.
MOST_WORDS = 12
# A result shows itself in its first few terms.
MOST_TERMS = 6
# Products are tried among this many columns: those that tell most alone or through the spread.
MOST_INTERACTING = 12
# A test of more columns at once finds little, and takes long.
MOST_AT_ONCE = 40
# Fewer draws than this can show no dependence.
FEWEST_DRAWS = 8


@dataclass(frozen=True)
class Dependence:
    evidence: float = 0.0
    """A log Bayes factor in nats, by the extended BIC. It is 0 where no term pays for itself."""
    on: frozenset[str] = frozenset()
    explained: float = 0.0
    """The share of the variance of the column's ranks."""
    direct: bool = False
    """Whether some column predicts it alone, and not only in a product with another."""


def terms_of(column: Column, rows: IntArray) -> FloatArray:
    """Of shape (rows, terms): a number's rank, its square and its cube, or a category's levels."""
    if column.values is None:
        commonest = np.argsort(-column.counts, kind="stable")[: min(MOST_WORDS, column.levels)]
        return _standardised(
            column.codes[rows, None] == commonest[: 1 if column.levels == 2 else None]
        )
    ranks = _standardised(column.ranks[rows, None])
    powers = [ranks, ranks**2, ranks**3][: max(1, column.levels - 1)]
    return _standardised(np.hstack(powers))


def dependence(
    response: FloatArray, predictors: dict[str, FloatArray], draws: IntArray, inflation: float = 1.0
) -> Dependence:
    """`draws` numbers each run's draw of the response. Runs of one draw count as one.

    `inflation` is the design effect: how much more unrelated columns agree here than by chance.
    """
    count = int(draws.max()) + 1
    if not predictors or count < FEWEST_DRAWS:
        return Dependence()
    owners = [(name,) for name, terms in predictors.items() for _ in range(terms.shape[1])]
    terms = np.hstack(list(predictors.values()))
    products, pairs = _products(response, predictors)
    terms = _standardised(_means(np.hstack([terms, products]), draws, count))
    responses = _standardised(_means(response, draws, count))

    # The price of a term is that of picking it among its kind, and of fitting its coefficient.
    kinds = np.repeat([len(owners), 4 * len(pairs)], [len(owners), len(pairs)])
    prices = np.log(kinds) + math.log(count) / 2
    fits = [_select(terms, values, prices, count / inflation) for values in responses.T]
    leading = np.unique(np.array(owners), return_index=True)[1]
    fits += [_all_at_once(terms, values, leading, count / inflation) for values in responses.T]
    evidence, chosen, explained = max(fits, key=lambda fit: fit[0])
    evidence -= math.log(len(fits) / 2)
    if evidence <= 0:
        return Dependence()
    on = frozenset(name for term in chosen for name in [*owners, *pairs][term])
    return Dependence(evidence, on, explained, min(chosen) < len(owners))


def design_effect(terms: list[FloatArray]) -> float:
    """How much more than chance these settings agree, as they do where runs share most of them."""
    if len(terms) < 3:
        return 1.0
    leading = np.column_stack([columns[:, 0] for columns in terms])
    squares = (leading.T @ leading)[np.triu_indices(len(terms), 1)] ** 2 / len(leading)
    # The median of a chi-square variable with one degree of freedom.
    return max(1.0, float(np.median(squares)) / 0.455)


def _standardised(values: FloatArray) -> FloatArray:
    centred = values - values.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
    return centred / np.where(spread > 1e-9, spread, np.inf)


def _means(values: FloatArray, draws: IntArray, count: int) -> FloatArray:
    if count == len(draws):
        return values
    order = np.argsort(draws, kind="stable")
    sizes = np.bincount(draws)
    return np.add.reduceat(values[order], np.cumsum(sizes) - sizes) / sizes[:, None]


def _products(
    response: FloatArray, predictors: dict[str, FloatArray]
) -> tuple[FloatArray, list[tuple[str, ...]]]:
    names = list(predictors)
    leading = np.column_stack([terms[:, 0] for terms in predictors.values()])
    if len(names) > MOST_INTERACTING:
        values = response[:, 0]
        promise = np.abs(values @ leading) + np.abs((values**2 - 1) @ leading**2)
        best = np.argsort(-promise)[:MOST_INTERACTING]
        names, leading = [names[at] for at in best], leading[:, best]
    first, second = np.triu_indices(len(names), 1)
    pairs: list[tuple[str, ...]] = [
        (names[a], names[b]) for a, b in zip(first, second, strict=True)
    ]
    return leading[:, first] * leading[:, second], pairs


def _all_at_once(
    terms: FloatArray, values: FloatArray, leading: IntArray, effective: float
) -> tuple[float, list[int], float]:
    """An F test of one term for each column, which finds many small effects. As `_select`."""
    count = len(leading)
    if not 2 <= count <= min(effective / 3, MOST_AT_ONCE):
        return 0.0, [], 0.0
    design = terms[:, leading]
    products = values @ design
    slopes = np.linalg.solve(design.T @ design + 1e-6 * np.eye(count), products)
    explained = min(float(slopes @ products) / len(values), 0.9999)
    ratio = explained / (1 - explained) * (effective - count - 1) / count
    if ratio <= 1:
        return 0.0, [], 0.0
    # The Bayes factor under Zellner's g-prior at its best g, less the price of choosing that.
    evidence = (effective - 1) / 2 * math.log(1 + (ratio - 1) * count / (effective - 1))
    evidence -= count / 2 * math.log(ratio) + 3
    chosen = leading[np.abs(slopes) >= np.abs(slopes).max() / 2]
    return evidence, chosen.tolist(), explained


def _select(
    terms: FloatArray, values: FloatArray, prices: FloatArray, effective: float
) -> tuple[float, list[int], float]:
    """Orthogonal least squares. Returns the best evidence on its path, its terms, and their R²."""
    count = len(values)
    products = values @ terms
    norms = np.full(len(products), float(count))
    basis = np.empty((0, len(products)))
    left = float(count)
    chosen: list[int] = []
    evidence = 0.0
    best: tuple[float, list[int], float] = (0.0, [], 0.0)
    for step in range(min(MOST_TERMS, count // 4)):
        gains = np.where(norms > 1e-6 * count, products**2 / np.maximum(norms, 1e-12), 0.0)
        # The floor keeps an exact fit's evidence finite.
        after = np.maximum(left - gains, 1e-4 * count)
        worth = max(effective - step - 3, 0) / 2 * np.log(left / after) - prices
        term = int(worth.argmax())
        # Several terms that nearly pay for themselves may do so together.
        if worth[term] < -2 or not gains[term]:
            break
        evidence += worth[term]
        chosen.append(term)
        left = after[term]
        if evidence > best[0]:
            best = (evidence, chosen.copy(), 1 - left / count)
        along = (terms[:, term] @ terms - basis[:, term] @ basis) / math.sqrt(norms[term])
        products = products - along * products[term] / math.sqrt(norms[term])
        norms = norms - along**2
        basis = np.vstack([basis, along])
    return best
