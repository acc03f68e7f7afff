"""IDC, from Wang Zhuojun's data classification algorithm for intelligence analysis.

1. Numbers are scaled by min–max, and every attribute is coded as Booleans: `predictor/coarse.py`,
   because prediction does the same.
2. A Boltzmann machine weights each attribute by its relevance, and gives each row a coarse class:
   `boltzmann.py`.
3. An ID3 tree splits on the least "reverse entropy": `tree.grow_tree`.
4. Each path of the tree becomes a rule: `tree.paths_to_rules`.
"""

from dataclasses import replace

from hotwash.analyses.rulebase.examples import Examples, Learned
from hotwash.analyses.rulebase.paper.boltzmann import train_boltzmann_machine
from hotwash.analyses.rulebase.paper.tree import grow_tree, paths_to_rules
from hotwash.analyses.rulebase.predictor.coarse import CoarseClassifier, class_feature
from hotwash.schemas.rulebase import ClassifyParams

_MAX_ROWS = 50_000
"""Our limit, for time: the tree sorts every column again at each node."""


def learn(examples: Examples, params: ClassifyParams) -> Learned:
    """The paper's rules for `examples`. `params` gives the cap, the impurity and the most rules."""
    examples = examples.sample(_MAX_ROWS, params.seed)
    name = "coarse class"
    while any(feature.name == name for feature in examples.features):
        name += "'"

    # Steps 1 and 2. That the coarse class becomes one more attribute is our reading.
    layer, training = train_boltzmann_machine(examples, name, params.cap, params.seed)
    machine = CoarseClassifier(layer, examples.features, len(examples.classes))
    examples = replace(
        examples,
        features=[*examples.features, class_feature(name, examples.classes)],
        matrix=machine.appended(examples.matrix),
    )

    # Steps 3 and 4. One rule is kept back for the rows that follow no path.
    leaves = grow_tree(examples, params.max_rules - 1, entropy=params.impurity == "entropy")
    return Learned(paths_to_rules(examples, leaves), layer, training)
