"""kith.sklearn.DBSCAN and HDBSCAN, against scikit-learn's own, its estimator checks and its pipelines."""

import numpy as np
import pytest
import scipy.sparse
from bindings_support import assert_same, squares
from settings import DEVICE

pytest.importorskip("sklearn")

from kith.sklearn import DBSCAN, HDBSCAN
from sklearn import cluster, datasets, metrics, pipeline, preprocessing
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.gpu

SAMPLES, _ = datasets.make_blobs(1200, 3, centers=9, cluster_std=np.linspace(0.4, 1.5, 9), random_state=3)
WEIGHTS = np.random.default_rng(0).integers(-1, 4, len(SAMPLES))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("form", [np.float64, np.float32, scipy.sparse.csr_matrix, lambda x: list(np.float32(x))])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.7, 6), (0.5, 1), (0.01, 9)])
def test_dbscan_has_the_core_samples_and_noise_of_scikit_learn(form, weights, eps, min_samples, monkeypatch):
    monkeypatch.setattr("kith.sklearn._dbscan._MOST_LISTED", 5000)
    ours = DBSCAN(eps, min_samples=min_samples, device=DEVICE).fit(form(SAMPLES), sample_weight=weights)
    theirs = cluster.DBSCAN(eps, min_samples=min_samples).fit(form(SAMPLES), sample_weight=weights)
    core, is_noise = theirs.core_sample_indices_, theirs.labels_ < 0
    assert_same(
        [ours.core_sample_indices_, ours.labels_[core], ours.labels_ < 0], [core, theirs.labels_[core], is_noise]
    )
    if len(core) > 0:
        nearest = core[squares(SAMPLES[core], SAMPLES[~is_noise]).argmin(axis=1)]
        assert_same([ours.labels_[~is_noise]], [theirs.labels_[nearest]])
        assert (type(ours.components_), ours.components_.dtype) == (type(theirs.components_), theirs.components_.dtype)
        assert (ours.components_ != theirs.components_).sum() == 0


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster_selection_method": "leaf"}, {"max_cluster_size": 100}, {"allow_single_cluster": True}],
    ids=str,
)
def test_hdbscan_equals_scikit_learn_where_no_edges_tie(options):
    options = {"min_cluster_size": 15, "min_samples": 1, "store_centers": "both", "copy": True, **options}
    ours, theirs = HDBSCAN(**options, device=DEVICE).fit(SAMPLES), cluster.HDBSCAN(**options).fit(SAMPLES)
    assert_same([ours.labels_], [theirs.labels_])
    for name in ("probabilities_", "centroids_", "medoids_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-12)


def test_hdbscan_has_the_same_hierarchy_where_edges_tie():
    ours, theirs = HDBSCAN(10, device=DEVICE).fit(SAMPLES), cluster.HDBSCAN(10, copy=True).fit(SAMPLES)
    heights = theirs._single_linkage_tree_["value"]
    np.testing.assert_allclose(ours._single_linkage_tree_["value"], heights, rtol=1e-14)
    for cut in heights[100::100] * (1 + 1e-9):
        assert metrics.rand_score(ours.dbscan_clustering(cut), theirs.dbscan_clustering(cut)) == 1
    assert np.count_nonzero(ours.labels_ != theirs.labels_) < 10


def test_hdbscan_labels_samples_that_are_not_finite():
    samples = SAMPLES.copy()
    samples[[0, 7], 1], samples[9, 0] = np.nan, np.inf
    ours, theirs = HDBSCAN(15, 1, device=DEVICE).fit(samples), cluster.HDBSCAN(15, 1, copy=True).fit(samples)
    assert_same([ours.labels_, ours.dbscan_clustering(0.5)[[0, 7, 9]]], [theirs.labels_, np.array([-3, -3, -2])])
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-12)


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN])
def test_estimator_checks_fail_only_for_too_many_features(estimator):
    results = check_estimator(estimator(device=DEVICE), on_fail=None, on_skip=None)
    failures = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert len(results) - len(failures) > 35
    for name, error in failures.items():
        assert "at most 8 dimensions" in f"{error} {error.__cause__}", name


def test_pipelines():
    for ours, theirs in [(DBSCAN(0.1, min_samples=2), cluster.DBSCAN), (HDBSCAN(15, 1), cluster.HDBSCAN)]:
        same = theirs(**{name: value for name, value in ours.get_params().items() if name != "device"})
        steps = (pipeline.make_pipeline(preprocessing.StandardScaler(), last) for last in (ours, same))
        np.testing.assert_array_equal(*(each.fit_predict(SAMPLES) for each in steps))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (DBSCAN(metric="manhattan"), "only the Euclidean metric"),
        (DBSCAN(metric="minkowski", p=3), "p=3"),
        (HDBSCAN(metric="precomputed"), "only the Euclidean metric"),
        (HDBSCAN(alpha=2), "only alpha=1"),
        (HDBSCAN(min_samples=5000), "at most the number of samples"),
    ],
)
def test_what_kith_lacks_is_an_error(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(SAMPLES)
