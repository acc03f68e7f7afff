"""What a user would write instead of each analysis, on a pandas frame and with every core.

Each function imports its libraries and returns the work, so that the two can be timed apart.
"""

import numpy as np
import pandas as pd


def label():
    """A random forest, fitted on the answers and applied to the other runs."""
    from sklearn.ensemble import RandomForestClassifier

    def work(inputs, verdicts):
        x, known = _one_hot(inputs), verdicts.notna().to_numpy()
        forest = RandomForestClassifier(n_jobs=-1, random_state=0).fit(x[known], verdicts[known])
        return forest.predict_proba(x[~known])

    return work


def screen():
    """XGBoost's SHAP values against shuffled copies, repeated in five folds for an error."""
    import xgboost

    settings = {"eta": 0.05, "max_depth": 4}

    def fit(x, y):
        shadows = x.sample(frac=1, random_state=0).set_axis(x.index).add_prefix("shadow ")
        both = xgboost.DMatrix(x.join(shadows), y, enable_categorical=True)
        sample = both.slice(np.arange(min(len(x), 2000)))
        shap = xgboost.train(settings, both, 150).predict(sample, pred_contribs=True)
        own, shuffled = np.split(np.abs(shap[:, :-1]).mean(axis=0), 2)
        chosen = x.columns[own > shuffled.max()]
        data = xgboost.DMatrix(x[chosen], y, enable_categorical=True)
        return chosen, xgboost.train(settings, data, 150)

    def work(inputs, y):
        x, errors = categorical(inputs), []
        for fold in range(5):
            held = np.arange(len(y)) % 5 == fold
            chosen, model = fit(x[~held], y[~held])
            errors.append(model.inplace_predict(x.loc[held, chosen]) - y[held])
        return fit(x, y), errors

    return work


def train():
    """XGBoost, with its tree count from five folds, or from one when rows are plentiful."""
    import xgboost

    def work(inputs, y):
        settings, rows = {"eta": 0.1, "max_depth": 6}, np.arange(len(y))
        data = xgboost.DMatrix(categorical(inputs), y, enable_categorical=True)
        count = 5 if len(y) < 10**4 else 1
        folds = [(rows[rows % 5 != k], rows[rows % 5 == k]) for k in range(count)]
        trees = len(xgboost.cv(settings, data, 3000, folds=folds, early_stopping_rounds=50))
        return xgboost.train(settings, data, trees)

    return work


def mine():
    """rusket's Eclat and rules, with Hotwash's thresholds and no test of significance."""
    import rusket

    def work(inputs, _):
        numbers = inputs.select_dtypes("number")
        halves = [(numbers > numbers.median()).add_suffix(" high")]
        halves.append((numbers <= numbers.median()).add_suffix(" low"))
        words = inputs.drop(columns=numbers.columns)
        flags = pd.concat(halves + ([pd.get_dummies(words)] if len(words.columns) else []), axis=1)
        itemsets = rusket.eclat(flags, 0.2, use_colnames=True, max_len=4)
        return rusket.association_rules(itemsets, len(flags), "confidence", 0.6)

    return work


def reduce():
    """statsmodels, dropping the largest variance inflation factor until all are under 20."""
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    def work(inputs, _):
        kept = inputs.select_dtypes("number")
        kept = kept.fillna(kept.mean())
        while True:
            design = np.column_stack([kept.to_numpy(float), np.ones(len(kept))])
            factors = [variance_inflation_factor(design, at) for at in range(len(kept.columns))]
            if max(factors) < 20:
                return kept.columns
            kept = kept.drop(columns=kept.columns[np.argmax(factors)])

    return work


def classify():
    """A decision tree, its pruning chosen among eight strengths in five folds."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    def work(inputs, classes):
        strengths = {"ccp_alpha": np.geomspace(1e-4, 3e-2, 8)}
        search = GridSearchCV(DecisionTreeClassifier(random_state=0), strengths)
        return search.fit(_one_hot(inputs), pd.factorize(classes)[0])

    return work


def _one_hot(inputs):
    return pd.get_dummies(inputs).to_numpy(np.float32)


def categorical(inputs):
    return inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
