"""The twins against scikit-learn, SciPy and mlxtend."""

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics, preprocessing
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from pylambda.reference.twins import TWINS
from pylambda.reference.twins.common import shuffle

rng = np.random.default_rng(0)
# Classes first appear in sorted order, so that scikit-learn lists them as we do.
codes = np.concatenate([[0, 1, 2], rng.choice(3, 197, p=[0.5, 0.3, 0.2])])
classes = codes[:, None]
binary = np.minimum(classes, 1)
X = (rng.normal(size=(3, 4))[codes] + rng.normal(size=(200, 4))) * [1, 10, 0.1, 3] + 5
y = X @ rng.normal(size=(4, 1)) + rng.normal(size=(200, 1))
new = X[:50] + rng.normal(size=(50, 4)) * 0.1
levels = np.digitize(preprocessing.scale(X), [-0.5, 0.5])
guesses = np.where(rng.random((200, 1)) < 0.7, classes, rng.permutation(classes))


def twin(name, *arguments):
    return TWINS[name if name.startswith("dcr") else f"dcrML.{name}"](*arguments)


def close(got, want, tolerance=1e-9):
    got, want = (np.squeeze(np.asarray(each, float)) for each in (got, want))
    assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)


def test_scaling_and_encoding():
    flat = np.hstack([X, np.ones((200, 1))])
    close(
        twin("Help.Standardize", flat + 1, flat),
        preprocessing.StandardScaler().fit(flat).transform(flat + 1),
    )
    close(
        twin("Help.MinMax", flat + 1, flat),
        preprocessing.MinMaxScaler().fit(flat).transform(flat + 1),
    )
    close(
        twin("Help.OneHot", classes), preprocessing.OneHotEncoder().fit_transform(classes).toarray()
    )


def test_splits_partition_the_rows():
    rows = np.arange(200)[:, None]
    for name, size in [("Help.Split", 140), ("Help.SelectData", 160)]:
        train, test = twin(name, rows, True), twin(name, rows, False)
        assert len(train) == size
        assert sorted(np.vstack([train, test]).ravel()) == list(range(200))


@pytest.mark.parametrize(
    ("metric", "p"), [("euclidean", 2), ("manhattan", 1), ("chebyshev", np.inf), (3, 3)]
)
def test_distances_and_neighbours(metric, p):
    close(twin("Help.Distance", new, X, metric), cdist(new, X, "minkowski", p=p))
    peer = KNeighborsClassifier(7, p=p).fit(X, binary.ravel())
    close(twin("KNN.Predict", new, X, binary, 7, metric), peer.predict(new))


def test_linear_regression():
    model, peer = twin("Linear.Fit", X, y), LinearRegression().fit(X, y)
    close(model, [*peer.coef_[0], *peer.intercept_])
    close(twin("Linear.Predict", new, model), peer.predict(new))


def test_regression_summary():
    x = X[:, 2:3]
    summary, peer = twin("Linear.Summary", x, y), stats.linregress(x.ravel(), y.ravel())
    close(summary[1, 1:], [peer.slope, peer.stderr, peer.slope / peer.stderr, peer.pvalue])
    close(summary[2, 1:3], [peer.intercept, peer.intercept_stderr])
    close(summary[3:5, 1], [peer.rvalue**2, 1 - (1 - peer.rvalue**2) * 199 / 198])
    close(summary[5, [1, 4]], f_regression(x, y.ravel()))


def test_kmeans():
    peer = KMeans(4, init=X[:4], tol=0).fit(X)
    centroids = twin("KMeans.Fit", X, X[:4])
    close(centroids, peer.cluster_centers_)
    close(twin("KMeans.Predict", new, centroids), peer.predict(new) + 1)
    close(twin("KMeans.SSE", X, centroids), peer.inertia_)
    distances = peer.transform(X).min(axis=1)
    close(twin("KMeans.Outliers", X, centroids, 8)[1:, 2], distances[distances > 8])
    for k, error in twin("KMeans.Elbow", X, 3):
        start = twin("KMeans.Start", X, int(k))
        close(error, KMeans(int(k), init=start, tol=0).fit(X).inertia_)


def test_spread_starts_find_separate_clouds():
    points = np.repeat(np.eye(5) * 20, 30, axis=0) + np.random.default_rng(1).normal(size=(150, 5))
    for seed in range(20):
        assert len(set(twin("KMeans.Start", points, 5, "spread", seed).argmax(axis=1))) == 5


def test_regression_discriminant_projects_as_fisher_does_for_two_classes():
    ours = twin("LDA.Fit", X, binary)[1, 4:-1].astype(float)
    theirs = LinearDiscriminantAnalysis().fit(X, binary.ravel()).coef_[0]
    close(ours / ours[0], theirs / theirs[0])


def test_fisher():
    model, peer = twin("Fisher.Fit", X, classes), LinearDiscriminantAnalysis().fit(X, codes)
    close(model[1:, 1:], np.column_stack([peer.coef_, peer.intercept_]), 1e-7)
    close(twin("Fisher.Predict", new, model), peer.predict(new))


@pytest.mark.parametrize("l2", [0, 0.5, 20])
def test_logistic(l2):
    model = twin("Logistic.Fit", X, binary, l2)
    peer = LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-13)
    peer.fit(X, binary.ravel())
    close(model[2, 1:], [*peer.coef_[0], *peer.intercept_], 1e-7)
    close(twin("Logistic.Probabilities", new, model)[1:], peer.predict_proba(new), 1e-7)
    close(twin("Logistic.Predict", new, model), peer.predict(new))


@pytest.mark.parametrize("alpha", [1, 0.3])
def test_naive_bayes(alpha):
    model = twin("NaiveBayes.Fit", levels, classes, alpha)
    peer = CategoricalNB(alpha=alpha).fit(levels, codes)
    close(twin("NaiveBayes.Probabilities", levels, model)[1:], peer.predict_proba(levels))
    close(twin("NaiveBayes.Predict", levels, model), peer.predict(levels))


def test_tree():
    close(twin("Tree.Entropy", classes), stats.entropy(np.bincount(codes), base=2))
    gains = [metrics.mutual_info_score(column, codes) / np.log(2) for column in levels.T]
    close(twin("Tree.Gain", levels.astype(str), classes), gains)
    model = twin("Tree.Fit", X, classes, None, 2)
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=2).fit(X, codes)
    thresholds = peer.tree_.threshold[peer.tree_.feature >= 0]
    close(sorted(model[model[:, 4] == "<=", 5]), sorted(thresholds), 1e-6)  # its are float32
    close(twin("Tree.Predict", new, model), peer.predict(new))
    close(twin("Tree.Predict", X, twin("Tree.Fit", X, classes)), classes)


def test_pca():
    model, peer = twin("PCA.Fit", X, 3), PCA(3).fit(X)
    want = [peer.explained_variance_, peer.explained_variance_ratio_, peer.components_]
    close(model[2:, 1:], np.column_stack(want))
    close(twin("PCA.Transform", new, model), peer.transform(new))


def test_apriori():
    bought = pd.DataFrame(np.random.default_rng(3).random((80, 6)) < 0.55, columns=list("abcdef"))
    baskets = np.where(bought, bought.columns.to_numpy(object), None)

    def keyed(rows, sides):
        return {tuple(frozenset(side) for side in row[:sides]): list(row[sides:]) for row in rows}

    def ours(table, sides):
        return keyed(
            [[*(side.split(", ") for side in row[:sides]), *row[sides:]] for row in table[1:]],
            sides,
        )

    itemsets = apriori(bought, 0.1, use_colnames=True)
    assert ours(twin("Apriori.Itemsets", baskets, 0.1), 1) == keyed(
        itemsets[["itemsets", "support"]].values, 1
    )
    rules = association_rules(itemsets, min_threshold=0.401)
    want = keyed(rules[["antecedents", "consequents", "support", "confidence", "lift"]].values, 2)
    got = ours(twin("Apriori.Rules", baskets, 0.1, 0.401), 2)
    assert got.keys() == want.keys()
    close([got[rule] for rule in want], list(want.values()))


def test_class_metrics():
    matrix = metrics.confusion_matrix(classes, guesses)
    close(twin("Metrics.Confusion", classes, guesses)[1:, 1:], matrix)
    close(twin("Metrics.Accuracy", classes, guesses), metrics.accuracy_score(classes, guesses))
    prices = np.arange(9.0).reshape(3, 3)
    close(twin("Metrics.Cost", classes, guesses, prices), (matrix * prices).sum())
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(classes, guesses).reshape(3, 4).T
    precision, recall, f, _ = metrics.precision_recall_fscore_support(
        classes, guesses, average=None
    )
    want = [tp, fp, fn, tn, recall, tn / (tn + fp), fp / (tn + fp), 1 - recall, precision, f]
    close(twin("Metrics.Report", classes, guesses)[1:, 1:].T, want)


def test_ranking_metrics_with_tied_scores():
    scores = X[:, :1].round(1)
    fpr, tpr, thresholds = metrics.roc_curve(binary, scores, drop_intermediate=False)
    curve = twin("Metrics.ROC", binary, scores, 1)
    close(curve[:, 1:].T, [fpr, tpr])
    assert_array_equal(curve[1:, 0], thresholds[1:])
    close(twin("Metrics.AUC", binary, scores, 1), metrics.roc_auc_score(binary, scores))
    costs = [
        (metrics.confusion_matrix(binary, scores >= cut) * [[0, 3], [2, 0]]).sum()
        for cut in curve[:, 0]
    ]
    assert twin("Metrics.BestThreshold", binary, scores, 1, 3, 2) == curve[np.argmin(costs), 0]


def test_regression_metrics():
    close(twin("Metrics.RMSE", y, y + X[:, :1]), metrics.root_mean_squared_error(y, y + X[:, :1]))
    close(twin("Metrics.MAE", y, y + X[:, :1]), metrics.mean_absolute_error(y, y + X[:, :1]))
    close(twin("Metrics.R2", y, y + X[:, :1]), metrics.r2_score(y, y + X[:, :1]))


def test_cross_validation():
    steps = [TWINS[f"dcrML.{name}"] for name in ("Linear.Fit", "Linear.Predict", "Metrics.R2")]
    folds = PredefinedSplit(shuffle(200, 1) % 10)
    peer = cross_validate(LinearRegression(), X, y, cv=folds, return_train_score=True)
    close(twin("Validate.KFold", X, y, *steps).T, [peer["train_score"], peer["test_score"]])


@pytest.mark.parametrize(("tail", "side"), [(0, "two-sided"), (-1, "less"), (1, "greater")])
def test_hypothesis_tests(tail, side):
    a, b = X[:20, 0], X[20:40, 3]
    close(
        twin("dcrMean.One.TTest.Array", 5, a, tail),
        stats.ttest_1samp(a, 5, alternative=side).pvalue,
    )
    close(
        twin("dcrMean.Paired.TTest.Array", a, b, tail),
        stats.ttest_rel(a, b, alternative=side).pvalue,
    )
    welch = stats.ttest_ind(a, b[:9], equal_var=False, alternative=side)
    details = twin("dcrMean.Two.TTest.Array", a, b[:9], tail, True)
    close(details[2:, 1], [welch.statistic, welch.df, welch.pvalue])
    normal = stats.norm(0.3, np.sqrt(0.3 * 0.7 / 50))
    want = {0: 2 * normal.sf(0.4), -1: normal.cdf(0.4), 1: normal.sf(0.4)}[tail]
    close(twin("dcrProportion.One.ZTest", 0.3, 20, 50, tail), want)
