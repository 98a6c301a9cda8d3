"""Twins of the models made of linear algebra alone: regression, the blog's LDA, and PCA."""

from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy import special

from pylambda.reference.twins.common import (
    Floats,
    Table,
    centre_and_scale,
    column,
    encode,
    feature_names,
    floats,
    table,
    twin,
)


@twin("dcrML.Linear.Fit")
def linear_fit(features: Table, target: Table, headers: Any = None) -> Table:
    """With collinear columns this is the shortest solution, and LINEST's is another."""
    means, scales = centre_and_scale(features)
    outcome = floats(target).ravel()
    standard = (floats(features) - means) / scales
    slopes = np.linalg.lstsq(standard, outcome - outcome.mean(), rcond=1e-12)[0] / scales
    line = [*slopes, outcome.mean() - slopes @ means]
    if headers is None:
        return floats([line])
    return table([[*feature_names(features, headers), "Intercept"], line])


@twin("dcrML.Linear.Predict")
def linear_predict(observations: Table, model: Table) -> Floats:
    return line_scores(observations, model[-1:])


def line_scores(observations: Table, lines: Table) -> Floats:
    """A column of scores for each row of slopes and an intercept."""
    scores: Floats = floats(observations) @ floats(lines[:, :-1]).T + floats(lines[:, -1])
    return scores


@twin("dcrML.Linear.Summary")
def linear_summary(features: Table, target: Table, headers: Any = None) -> Table:
    """For features of full rank."""
    count, width = features.shape
    freedom = count - width - 1
    model = linear_fit(features, target)
    residual = np.sum((floats(target) - linear_predict(features, model)) ** 2)
    total = count * floats(target).var()
    means, scales = centre_and_scale(features)
    # Each slope is one row of `solver` times the target, so that row's length scales its error.
    solver = np.linalg.pinv((floats(features) - means) / scales) / scales[:, None]
    solver = np.vstack([solver, 1 / count - means @ solver])
    errors = np.linalg.norm(solver, axis=1) * np.sqrt(residual / freedom)
    t = model[0] / errors
    terms = [*feature_names(features, headers), "Intercept"]
    ratio = (total - residual) / width / (residual / freedom)
    return table(
        [
            ["Term", "Coefficient", "Standard error", "t", "p"],
            *zip(terms, model[0], errors, t, 2 * special.stdtr(freedom, -np.abs(t))),
            ["R²", 1 - residual / total, "", "", ""],
            ["Adjusted R²", 1 - (residual / freedom) / (total / (count - 1)), "", "", ""],
            ["F", ratio, "", "", special.fdtrc(width, freedom, ratio)],
        ]
    )


@twin("dcrML.LDA.Fit")
def lda_fit(features: Table, classes: Table, headers: Any = None) -> Table:
    labels, codes = encode(classes)
    line = linear_fit(features, codes + 1)
    scores = linear_predict(features, line).ravel()
    rows: list[list[Any]] = []
    for code, label in enumerate(labels):
        own = scores[codes == code]
        spread = own.std(ddof=1) if len(own) > 1 else 0.0
        rows.append([label, own.mean(), spread, "", *[""] * line.size])
    rows.sort(key=lambda row: round(row[1], 10))
    for low, high in pairwise(rows):
        spreads = [high[2], low[2]]
        low[3] = np.average([low[1], high[1]], weights=spreads if min(spreads) > 1e-9 else None)
    rows[0][4:] = line[0]
    names = feature_names(features, headers)
    return table([["Class", "Mean", "Spread", "Cut-off", *names, "Intercept"], *rows])


@twin("dcrML.LDA.Predict")
def lda_predict(observations: Table, model: Table) -> Table:
    scores = line_scores(observations, model[1:2, 4:]).ravel()
    return column(model[1:, 0][np.searchsorted(floats(model[1:-1, 3]) + 1e-12, scores)])


@twin("dcrML.PCA.Fit")
def pca_fit(features: Table, components: int | None = None, headers: Any = None) -> Table:
    count, width = features.shape
    means, _ = centre_and_scale(features)
    # Rows of zeros change no axis, and make the decomposition give one for every column.
    centred = np.vstack([floats(features) - means, np.zeros((width, width))])
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    variances = lengths**2 / (count - 1)
    rows = [["Component", "Variance", "Share", *feature_names(features, headers)]]
    rows.append(["Mean", "", "", *means])
    for number, (variance, axis) in enumerate(zip(variances[:components], axes), 1):
        largest = axis[np.argmax(np.round(axis**2 / np.max(axis**2), 9))]
        share = variance / (variances.sum() or 1)
        rows.append([f"PC{number}", variance, share, *(axis * np.sign(largest))])
    return table(rows)


@twin("dcrML.PCA.Transform")
def pca_transform(observations: Table, model: Table) -> Floats:
    scores: Floats = (floats(observations) - floats(model[1, 3:])) @ floats(model[2:, 3:]).T
    return scores
