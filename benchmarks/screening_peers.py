"""The tools that an analyst would screen with instead. Each takes standardised arrays."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import BaggingRegressor, ExtraTreesRegressor, RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.svm import SVR
from xgboost import XGBRegressor


def boruta(x, y) -> set[int]:
    from boruta import BorutaPy

    forest = RandomForestRegressor(max_depth=5, max_features=0.33, random_state=0)
    found = BorutaPy(forest, n_estimators=100, max_iter=40, random_state=0).fit(x, y)
    return set(np.flatnonzero(found.support_))


def lassonet(x, y) -> set[int]:
    """The point of the path with the least validation loss."""
    from lassonet import LassoNetRegressor

    model = LassoNetRegressor(path_multiplier=1.05, random_state=0, torch_seed=0, verbose=0)
    path = model.path(x, y, return_state_dicts=False)
    return set(np.flatnonzero(min(path, key=lambda point: point.val_loss).selected.numpy()))


def salib(x, y) -> set[int]:
    """RBD-FAST's first-order indices. It gives no cut-off, so shuffled columns set one."""
    from SALib.analyze import rbd_fast

    both = _with_shadows(x)
    problem = {"num_vars": both.shape[1], "names": [str(n) for n in range(both.shape[1])]}
    return _above_shadows(np.array(rbd_fast.analyze(problem, both, y, num_resamples=2)["S1"]))


def extra_trees(x, y) -> set[int]:
    forest = ExtraTreesRegressor(200, max_features=0.33, random_state=0)
    return _above_shadows(forest.fit(_with_shadows(x), y).feature_importances_)


def _with_shadows(x):
    return np.hstack([x, np.random.default_rng(0).permuted(x, axis=0)])


def _above_shadows(importance) -> set[int]:
    own, shadows = np.split(importance, 2)
    return set(np.flatnonzero(own > shadows.max()))


SELECTORS = {"Boruta": boruta, "LassoNet": lassonet, "SALib": salib, "extra trees": extra_trees}


def paper_loop(x, y, epochs: int = 500):
    """The paper's recipe as a plain PyTorch loop. Returns the gates and a predictor."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    inputs, wanted = (torch.tensor(array, dtype=torch.float32) for array in (x, y))
    gates = nn.Parameter(torch.zeros(x.shape[1]))
    layers = [nn.Linear(a, b) for a, b in [(x.shape[1], 64), (64, 32), (32, 16), (16, 1)]]
    body = nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])
    penalised = [gates, *(layer.weight for layer in layers)]
    optimiser = torch.optim.SGD([gates, *body.parameters()], lr=0.01)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(8):
            loss = nn.functional.mse_loss(body(inputs[rows] * gates.sigmoid())[:, 0], wanted[rows])
            optimiser.zero_grad()
            (loss + 0.002 * sum(weights.abs().sum() for weights in penalised)).backward()
            optimiser.step()

    @torch.no_grad()
    def predict(new):
        return body(torch.tensor(new, dtype=torch.float32) * gates.sigmoid())[:, 0].numpy()

    return gates.sigmoid().detach().numpy(), predict


def boosted_trees():
    return XGBRegressor(n_estimators=300, learning_rate=0.05, max_depth=4, subsample=0.8)


class StackedSingleTarget(RegressorMixin, BaseEstimator):
    """SST: each target's second model also reads every target's out-of-fold first prediction."""

    def __init__(self, base):
        self.base = base

    def fit(self, x, y):
        models = MultiOutputRegressor(self.base)
        first = cross_val_predict(models, x, y, cv=KFold(3, shuffle=True, random_state=0))
        self.first_ = clone(models).fit(x, y)
        self.second_ = clone(models).fit(np.hstack([x, first]), y)
        return self

    def predict(self, x):
        return self.second_.predict(np.hstack([x, self.first_.predict(x)]))


class CorrelationChain(RegressorMixin, BaseEstimator):
    """SVRCC: one chain of tuned SVRs, from the target that correlates most with the others."""

    def fit(self, x, y):
        grid = {"C": [1, 10, 100], "gamma": [g / x.shape[1] for g in (0.03, 0.2, 1)]}
        tuned = GridSearchCV(SVR(epsilon=0.03), grid, cv=KFold(3, shuffle=True, random_state=0))
        order = np.argsort(-np.abs(np.corrcoef(y.T)).sum(axis=0)).tolist()
        self.chain_ = RegressorChain(tuned, order=order).fit(x, y)
        return self

    def predict(self, x):
        return self.chain_.predict(x)


REGRESSORS = {
    "SST": StackedSingleTarget(BaggingRegressor(n_estimators=50, random_state=0)),
    "SVRCC": CorrelationChain(),
    "XGBoost": MultiOutputRegressor(boosted_trees()),
    "extra trees": MultiOutputRegressor(ExtraTreesRegressor(200, random_state=0)),
}
