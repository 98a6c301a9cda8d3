"""Times every bundled function on 10,000 rows, beside scikit-learn, SciPy or mlxtend.

    python -m tests.benchmarks.library [NAME...]

Each answer is checked against its NumPy twin. A time is the best of three runs in seconds of CPU
on one thread; memory is the peak that one call allocates. The exit status is 1 if an answer is
wrong, or a call takes more than 2 s or 1 GB.
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics, preprocessing
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate, train_test_split
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import pylambda
from pylambda.reference.cases import Named
from pylambda.reference.library_diff import compare_call, select
from pylambda.reference.twins import TWINS

ROWS, COLUMNS, QUERIES, ITEMS = 10_000, 8, 1_000, 50
MOST_SECONDS, MOST_MEGABYTES = 2, 1000

# Three overlapping clouds, so that k-means needs many steps and a tree many nodes.
rng = np.random.default_rng(0)
codes = rng.integers(3, size=ROWS)
X = rng.normal(size=(3, COLUMNS))[codes] * 0.7 + rng.normal(size=(ROWS, COLUMNS))
classes = np.array(["red", "green", "blue"])[codes, None]
is_red = np.where(classes == "red", "yes", "no")
y = X @ rng.normal(size=(COLUMNS, 1)) + rng.normal(size=(ROWS, 1))
levels = np.digitize(X, [-1, -0.3, 0.3, 1])
words = np.array(["lowest", "low", "middle", "high", "highest"])[levels]
guesses = np.where(rng.random((ROWS, 1)) < 0.8, classes, rng.permutation(classes))
noise = rng.permutation(classes)
bought = rng.random((ROWS, ITEMS)) < np.linspace(0.4, 0.02, ITEMS)
baskets = np.full((ROWS, bought.sum(axis=1).max()), None)
for basket, row in zip(baskets, bought):
    basket[: row.sum()] = [f"item {item}" for item in np.flatnonzero(row)]


def model_jobs(model, features, target, peer, peer_features=X, note=""):
    """Fit, Predict and, where there is one, Probabilities."""
    fitted = TWINS[f"dcrML.{model}.Fit"](features, target)
    yield f"{model}.Fit", note, (features, target), lambda: peer.fit(peer_features, target.ravel())
    peer.fit(peer_features, target.ravel())
    yield f"{model}.Predict", note, (features, fitted), lambda: peer.predict(peer_features)
    if f"dcrML.{model}.Probabilities" in TWINS:
        call = (features, fitted)
        yield f"{model}.Probabilities", note, call, lambda: peer.predict_proba(peer_features)


def jobs():
    """Each is a function's name, a note, its arguments, and a peer's call or None."""
    yield "Help.SelectData", "", (X, True), None
    yield "Help.GetHeaders", "", (X,), None
    yield "Help.Split", "", (X, True), lambda: train_test_split(X, train_size=0.7)
    yield "Help.Standardize", "", (X,), lambda: preprocessing.scale(X)
    yield "Help.MinMax", "", (X,), lambda: preprocessing.minmax_scale(X)
    yield (
        "Help.OneHot",
        "",
        (classes,),
        lambda: preprocessing.OneHotEncoder().fit_transform(classes),
    )
    yield "Help.Distance", "to 100 rows", (X, X[:100]), lambda: cdist(X, X[:100])

    yield from model_jobs("Linear", X, y, LinearRegression())
    yield "Linear.Summary", "", (X, y), None
    yield "LDA.Fit", "", (X, classes), None
    yield "LDA.Predict", "", (X, TWINS["dcrML.LDA.Fit"](X, classes)), None
    yield from model_jobs("Fisher", X, classes, LinearDiscriminantAnalysis())
    yield from model_jobs("Logistic", X, is_red, LogisticRegression(alpha=0))
    yield from model_jobs("NaiveBayes", words, classes, CategoricalNB(), levels)
    neighbours = KNeighborsClassifier().fit(X, codes)
    queries = X[:QUERIES] + 0.1
    yield "KNN.Predict", "1,000 queries", (queries, X, classes), lambda: neighbours.predict(queries)

    id3 = DecisionTreeClassifier(criterion="entropy")
    yield from model_jobs("Tree", X, classes, id3, note="numbers")
    yield from model_jobs("Tree", words, classes, id3, levels, note="categories")
    yield "Tree.Fit", "random classes", (X, noise), lambda: id3.fit(X, noise)
    yield "Tree.Entropy", "", (classes,), None
    yield "Tree.Gain", "", (X, classes), None
    yield "Tree.Rules", "", (TWINS["dcrML.Tree.Fit"](X, classes),), None

    start = X[:8]
    clusters = KMeans(8, init=start, max_iter=100, tol=0).fit(X)
    centroids = clusters.cluster_centers_
    yield "KMeans.Start", "k = 8", (X, 8), lambda: kmeans_plusplus(X, 8)
    yield "KMeans.Fit", f"k = 8, {clusters.n_iter_} steps", (X, start), lambda: clusters.fit(X)
    yield "KMeans.Predict", "", (X, centroids), lambda: clusters.predict(X)
    yield "KMeans.SSE", "", (X, centroids), lambda: clusters.score(X)
    yield (
        "KMeans.Elbow",
        "k up to 6",
        (X, 6),
        lambda: [KMeans(k, tol=0).fit(X) for k in range(1, 7)],
    )
    yield "KMeans.Outliers", "", (X, centroids), None
    axes = PCA().fit(X)
    yield "PCA.Fit", "", (X,), lambda: axes.fit(X)
    yield "PCA.Transform", "", (X, TWINS["dcrML.PCA.Fit"](X)), lambda: axes.transform(X)

    def frequent():
        return apriori(pd.DataFrame(bought), 0.02, low_memory=True)

    note = f"{len(frequent()):,} itemsets"
    yield "Apriori.Itemsets", note, (baskets, 0.02), frequent
    yield (
        "Apriori.Rules",
        note,
        (baskets, 0.02, 0.4),
        lambda: association_rules(frequent(), min_threshold=0.4),
    )

    labels, scores, numbers = (classes, guesses), (is_red, y, "yes"), (y, y + X[:, :1])
    yield "Metrics.Confusion", "", labels, lambda: metrics.confusion_matrix(*labels)
    yield "Metrics.Accuracy", "", labels, lambda: metrics.accuracy_score(*labels)
    yield (
        "Metrics.Report",
        "",
        labels,
        lambda: metrics.precision_recall_fscore_support(*labels, average=None),
    )
    yield "Metrics.Cost", "", (*labels, 1 - np.eye(3)), None
    yield "Metrics.ROC", "", scores, lambda: metrics.roc_curve(is_red, y, pos_label="yes")
    yield "Metrics.AUC", "", scores, lambda: metrics.roc_auc_score(is_red, y)
    yield "Metrics.BestThreshold", "", (*scores, 1, 3), None
    yield "Metrics.RMSE", "", numbers, lambda: metrics.root_mean_squared_error(*numbers)
    yield "Metrics.MAE", "", numbers, lambda: metrics.mean_absolute_error(*numbers)
    yield "Metrics.R2", "", numbers, lambda: metrics.r2_score(*numbers)
    steps = [Named(f"dcrML.{name}") for name in ("Linear.Fit", "Linear.Predict", "Metrics.R2")]
    yield (
        "Validate.KFold",
        "linear",
        (X, y, *steps),
        lambda: cross_validate(LinearRegression(), X, y, cv=10, return_train_score=True),
    )

    a, b, summaries = X[:, :1], X[:, 1:2], (2, 0.2, 15, 2.3, 0.3, 20)
    yield "One.TTest", "", (2, 2.1, 0.3, 20), None
    yield "One.TTest.Array", "", (0, a), lambda: stats.ttest_1samp(a, 0)
    yield "Two.TTest", "", summaries, lambda: stats.ttest_ind_from_stats(*summaries, False)
    yield "Two.TTest.Array", "", (a, b), lambda: stats.ttest_ind(a, b, equal_var=False)
    yield "Paired.TTest.Array", "", (a, b), lambda: stats.ttest_rel(a, b)
    yield "One.ZTest", "", (0.5, 6, 10), None


def seconds(call):
    times = []
    for _ in range(3):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)


def megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(library, name, note, call, peer):
    """Prints one row, and says whether it meets the targets."""
    arguments = [library[each.name] if type(each) is Named else each for each in call]

    def ours():
        return library[name](*arguments)

    answer = compare_call(library, name, call)
    elapsed, memory = seconds(ours), megabytes(ours)
    title = f"`{name}`" + (f" ({note})" if note else "")
    other = f"{seconds(peer):.3f}" if peer else ""
    print(f"| {title} | {elapsed:.3f} | {memory:.0f} | {other} | {'right' if answer else answer} |")
    return bool(answer) and elapsed < MOST_SECONDS and memory < MOST_MEGABYTES


def main(names):
    library, wanted = pylambda.load(), select(names)
    print("| Function | pylambda (s) | MB | scikit-learn, SciPy or mlxtend (s) | Answer |")
    print("|---|--:|--:|--:|---|")
    met = []
    with threadpool_limits(1):
        for ending, *job in jobs():
            met += [report(library, name, *job) for name in wanted if name.endswith(f".{ending}")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
