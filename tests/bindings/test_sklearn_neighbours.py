"""kith.sklearn.KNeighborsTransformer, against scikit-learn's own, its estimator checks and its pipelines."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from bindings_support import assert_same, brute_knn, grid_points
from settings import DEVICE

pytest.importorskip("sklearn")

from kith.sklearn import KNeighborsTransformer
from sklearn import cluster, manifold, model_selection, neighbors, pipeline
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.gpu

RANDOM = np.random.default_rng(5)
SAMPLES, QUERIES = RANDOM.normal(size=(300, 4)), RANDOM.normal(size=(40, 4))


def assert_same_graph(got, wanted):
    assert (type(got), got.shape, got.dtype) == (type(wanted), wanted.shape, wanted.dtype)
    assert_same((got.indptr, got.indices), (wanted.indptr, wanted.indices))
    np.testing.assert_allclose(got.data, wanted.data, rtol=1e-15)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_graphs_equal_those_of_scikit_learn(mode, dtype):
    samples, queries = SAMPLES.astype(dtype), QUERIES.astype(dtype)
    ours = KNeighborsTransformer(mode=mode, n_neighbors=7, n_jobs=2, device=DEVICE)
    theirs = neighbors.KNeighborsTransformer(mode=mode, n_neighbors=7)
    assert_same_graph(ours.fit_transform(samples), theirs.fit_transform(samples))
    assert_same_graph(ours.transform(queries), theirs.transform(queries))
    assert_same_graph(ours.transform(scipy.sparse.csr_array(queries)), theirs.transform(queries))
    assert_same_graph(ours.kneighbors_graph(mode=mode), theirs.kneighbors_graph(mode=mode))
    assert_same_graph(pickle.loads(pickle.dumps(ours)).transform(queries), theirs.transform(queries))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_ties_go_by_index_and_only_the_sample_itself_is_left_out():
    samples = np.tile(grid_points(30, dtype=np.float64), (5, 1))
    fitted = KNeighborsTransformer(device=DEVICE).fit(samples)
    assert_same(fitted.kneighbors(n_neighbors=3), brute_knn(samples, 3, exclude_self=True))
    assert_same(fitted.kneighbors(samples, 7), brute_knn(samples, 7))


def test_estimator_checks_fail_only_for_too_many_features():
    results = check_estimator(KNeighborsTransformer(device=DEVICE), on_fail=None, on_skip=None)
    failures = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert len(results) > 40
    assert set(failures) == {"check_dtype_object", "check_fit2d_1sample"}
    for error in failures.values():
        assert "at most 8 dimensions" in f"{error} {error.__cause__}"


def test_pipelines_give_what_they_do_with_scikit_learn():
    def results(transformer):
        def before(last):
            return pipeline.Pipeline([("graph", transformer), ("last", last)])

        classifier = before(neighbors.KNeighborsClassifier(metric="precomputed"))
        search = model_selection.GridSearchCV(classifier, {"last__n_neighbors": [1, 9]}, cv=2, error_score="raise")
        isomap = before(manifold.Isomap(n_neighbors=10, metric="precomputed", eigen_solver="dense"))
        return (
            search.fit(SAMPLES, SAMPLES[:, 0] > 0).cv_results_["mean_test_score"],
            before(cluster.DBSCAN(0.8, metric="precomputed")).fit_predict(SAMPLES),
            np.abs(isomap.fit_transform(SAMPLES)),
        )

    ours = results(KNeighborsTransformer(n_neighbors=12, device=DEVICE))
    for got, wanted in zip(ours, results(neighbors.KNeighborsTransformer(n_neighbors=12)), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"p": 1},
        {"metric": "cosine"},
        {"metric": "precomputed"},
        {"metric": np.dot},
        {"metric_params": {"p": 3}},
        {"metric_params": {"w": np.ones(4)}},
    ],
)
def test_other_metrics_are_refused(options):
    with pytest.raises(ValueError, match="only the Euclidean metric"):
        KNeighborsTransformer(**options).fit(SAMPLES)


def test_limits_are_named():
    with pytest.raises(ValueError, match="9 features, but Kith searches in at most 8"):
        KNeighborsTransformer().fit(np.zeros((10, 9)))
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit, but n_neighbors = 5, n_samples_fit = 5"):
        KNeighborsTransformer().fit(SAMPLES[:5]).kneighbors()
