"""How well models do on `auto`'s output: `models.py DATA` prints Markdown tables.

DATA/models/ holds Parquet tables of numeric features, each with its target as the last column.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from printing import row, table
from scipy.stats import gmean, skew
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_squared_error, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from xformcli.sklearn import Xform

MOST_FITTED_ROWS = 900
RIDGE = RidgeCV(np.logspace(-2, 3, 6))
Z_SCORES = preprocessing.StandardScaler()
PEERS = {
    "scikit-learn Yeo-Johnson": preprocessing.PowerTransformer(),
    "scikit-learn normal scores": preprocessing.QuantileTransformer(output_distribution="normal"),
}


def splits(frame):
    """Features to fit and to test, with gaps filled, and the rows of each."""
    count = int(np.clip(4000 // len(frame), 2, 8))
    size = min(int(0.6 * len(frame)), MOST_FITTED_ROWS)
    for fitted, tested in ShuffleSplit(count, train_size=size, random_state=0).split(frame):
        features = frame.iloc[:, :-1].astype(float)
        features = features.fillna(features.iloc[fitted].median())
        features = features.loc[:, features.iloc[fitted].nunique() > 1]
        yield features.iloc[fitted], features.iloc[tested], fitted, tested


def as_modelled(target):
    """The target as a modeller would give it, and the numbers to predict for it."""
    if not pd.api.types.is_numeric_dtype(target):
        return target.to_numpy(), pd.get_dummies(target).to_numpy(float)
    values = target.to_numpy(float)
    if values.min() > 0 and skew(values) > 1:
        values = np.log(values)
    return values, values[:, None]


def model_errors(frame, scaler, sees_target=False):
    """Mean held-out squared error of a ridge, of nearest neighbours and of a kernel ridge."""
    (target, outcomes), errors = as_modelled(frame.iloc[:, -1]), []
    for train, test, fitted, tested in splits(frame):
        steps = make_pipeline(clone(scaler), preprocessing.StandardScaler())
        train = steps.fit_transform(train, target[fitted] if sees_target else None)
        test, centred = steps.transform(test), outcomes - outcomes[fitted].mean(axis=0)
        kernel = KernelRidge(kernel="rbf", gamma=0.5 / train.shape[1])
        tuned = GridSearchCV(kernel, {"alpha": [0.03, 0.3, 3]}, cv=3)
        models = (clone(RIDGE), KNeighborsRegressor(10), tuned)
        guesses = [model.fit(train, centred[fitted]).predict(test) for model in models]
        errors.append([mean_squared_error(centred[tested], guess) for guess in guesses])
    return np.mean(errors, axis=0)


def features(frames):
    title = f"Error over that of z-scores, {len(frames)} tables"
    table(title, "All", "Ridge", "Neighbours", "Kernel", f"Over 10% worse, of {3 * len(frames)}")
    plain = np.array([model_errors(frame, Z_SCORES) for frame in frames])
    arms = {name: (peer, False) for name, peer in PEERS.items()} | {
        "xform `auto:goal=normal`": (Xform("auto:goal=normal"), False),
        "xform `auto`": (Xform(), False),
        "xform `auto` with the target": (Xform(), True),
    }
    for name, arm in arms.items():
        ratios = np.array([model_errors(frame, *arm) for frame in frames]) / plain
        means = (gmean(ratios, axis=None), *gmean(ratios))
        row(name, *(f"{mean:.3f}" for mean in means), str((ratios > 1.1).sum()))


def inverted_error(frame, scaler):
    """RMSE in the target's own units, of a ridge that was fitted to the transformed target."""
    target, errors = frame.iloc[:, -1].to_numpy(float), []
    for train, test, fitted, tested in splits(frame):
        model = TransformedTargetRegressor(make_pipeline(Z_SCORES, RIDGE), transformer=scaler)
        guess = model.fit(train, target[fitted]).predict(test)
        is_usable = np.isfinite(guess).all()
        errors.append(root_mean_squared_error(target[tested], guess) if is_usable else np.inf)
    return np.mean(errors)


def targets(frames):
    frames = [frame for frame in frames if pd.api.types.is_numeric_dtype(frame.iloc[:, -1])]
    title = f"RMSE over that of an untransformed target, {len(frames)} tables"
    table(title, "Median", "Worst", "Over 10 times")
    plain = np.array([inverted_error(frame, Z_SCORES) for frame in frames])
    for name, scaler in (PEERS | {"xform `auto`": Xform()}).items():
        ratios = np.array([inverted_error(frame, scaler) for frame in frames]) / plain
        row(name, f"{np.median(ratios):.2f}", f"{ratios.max():.3g}", str((ratios > 10).sum()))


def models(data):
    frames = [pd.read_parquet(path) for path in sorted((data / "models").glob("*.parquet"))]
    with warnings.catch_warnings(action="ignore"):
        features(frames)
        targets(frames)


if __name__ == "__main__":
    models(Path(sys.argv[1]))
