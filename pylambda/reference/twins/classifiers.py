"""Twins of Fisher's discriminant, logistic regression, nearest neighbours and naive Bayes."""

from collections import Counter
from typing import Any

import numpy as np
lazy from scipy.special import expit

from pylambda.reference.twins.common import (
    Floats,
    Table,
    centre_and_scale,
    column,
    encode,
    feature_names,
    first_best,
    floats,
    label_key,
    table,
    twin,
)
from pylambda.reference.twins.linear import line_scores
from pylambda.reference.twins.preparation import distance, standardize

_FLOOR = 1e-10  # the variance, or the penalty for each row, that keeps a fit finite


def _class_model(labels: list[Any], lines: Floats, features: Table, headers: Any) -> Table:
    """The model table for lines that were fitted on standardised features."""
    means, scales = centre_and_scale(features)
    rows = [["Class", *feature_names(features, headers), "Intercept"]]
    for label, line in zip(labels, lines):
        slopes = line[:-1] / scales
        rows.append([label, *slopes, line[-1] - slopes @ means])
    return table(rows)


def _posteriors(labels: Table, log_scores: Floats) -> Table:
    with np.errstate(invalid="ignore"):  # a row that no class can explain is NaN
        totals = np.logaddexp.reduce(log_scores, axis=1, keepdims=True)
        return table([labels.tolist(), *np.exp(log_scores - totals).tolist()])


@twin("dcrML.Fisher.Fit")
def fisher_fit(features: Table, classes: Table, headers: Any = None) -> Table:
    labels, codes = encode(classes)
    count, width = features.shape
    standard = standardize(features)
    groups = [standard[codes == code] for code in range(len(labels))]
    scatter = sum(len(group) * np.cov(group, rowvar=False, bias=True) for group in groups)
    covariance = scatter / count + _FLOOR * np.eye(width)
    lines = []
    for group in groups:
        mean = group.mean(axis=0)
        slopes = np.linalg.solve(covariance, mean)
        lines.append([*slopes, np.log(len(group) / count) - slopes @ mean / 2])
    return _class_model(labels, floats(lines), features, headers)


@twin("dcrML.Fisher.Predict")
@twin("dcrML.Logistic.Predict")
def linear_classify(observations: Table, model: Table) -> Table:
    return column(model[1:, 0][first_best(line_scores(observations, model[1:, 1:]))])


@twin("dcrML.Logistic.Fit")
def logistic_fit(features: Table, classes: Table, l2: float = 0, headers: Any = None) -> Table:
    """Iteratively reweighted least squares, halving any step that makes the loss worse."""
    labels, codes = encode(classes)
    positive = int(label_key(labels[1]) > label_key(labels[0]))
    design = np.column_stack([standardize(features), np.ones(len(codes))])
    signs = np.where(codes == positive, 1.0, -1.0)
    _, scales = centre_and_scale(features)
    penalties = np.append(np.maximum(l2 / scales**2, _FLOOR * len(codes)), 0)

    def loss(line: Floats) -> float:
        return float(np.logaddexp(0, -signs * (design @ line)).sum() + penalties @ line**2 / 2)

    line = np.zeros(len(penalties))
    for _ in range(200):
        odds = design @ line
        gradient = penalties * line - design.T @ (signs * expit(-signs * odds))
        hessian = (design.T * expit(odds) * expit(-odds)) @ design + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        while loss(line - step) > loss(line) * (1 + 1e-12):
            step /= 2
        line -= step
        if np.abs(step).max() < 1e-12:
            break
    return _class_model(labels, np.outer(np.arange(2) == positive, line), features, headers)


@twin("dcrML.Logistic.Probabilities")
def logistic_probabilities(observations: Table, model: Table) -> Table:
    return _posteriors(model[1:, 0], line_scores(observations, model[1:, 1:]))


@twin("dcrML.KNN.Predict")
def knn_predict(
    observations: Table,
    features: Table,
    classes: Table,
    k: int = 5,
    metric: str | float = "euclidean",
) -> Table:
    labels, codes = encode(classes)
    training = floats(features)
    winners = []
    for point in floats(observations):
        distances = distance(point[None], training, metric)[0]
        order = np.argsort(distances)
        # Distances that differ only by rounding share a rank, and then the earlier row is nearer.
        steps = np.diff(distances[order], prepend=0) > distances[order] * 1e-13
        nearest = order[np.lexsort((order, np.cumsum(steps)))[:k]]
        winners.append(labels[Counter(codes[nearest].tolist()).most_common(1)[0][0]])
    return column(winners)


@twin("dcrML.NaiveBayes.Fit")
def bayes_fit(features: Table, classes: Table, alpha: float = 1, headers: Any = None) -> Table:
    labels, codes = encode(classes)
    sizes = np.bincount(codes)
    rows = [["Column", "Feature", "Value", *labels], [0, "Prior", "", *(sizes / len(codes))]]
    for number, name in enumerate(feature_names(features, headers)):
        values, value_codes = encode(features[:, number])
        counts = np.zeros((len(values), len(labels)))
        np.add.at(counts, (value_codes, codes), 1)
        chances = (counts + alpha) / (sizes + alpha * len(values))
        rows += [[number + 1, name, value, *row] for value, row in zip(values, chances)]
    return table(rows)


def _bayes_log_scores(observations: Table, model: Table) -> Floats:
    with np.errstate(divide="ignore"):
        prior, *logs = np.log(floats(model[1:, 3:]))
    evidence = {(row[0], label_key(row[2])): log for row, log in zip(model[2:], logs)}
    return floats(
        [
            sum((evidence.get((at, label_key(cell)), 0) for at, cell in enumerate(row, 1)), prior)
            for row in observations.tolist()
        ]
    )


@twin("dcrML.NaiveBayes.Predict")
def bayes_predict(observations: Table, model: Table) -> Table:
    scores = _bayes_log_scores(observations, model)
    winners = model[0, 3:][first_best(scores)]
    return column(np.where(np.isfinite(scores).any(axis=1), winners, np.nan))


@twin("dcrML.NaiveBayes.Probabilities")
def bayes_probabilities(observations: Table, model: Table) -> Table:
    return _posteriors(model[0, 3:], _bayes_log_scores(observations, model))
