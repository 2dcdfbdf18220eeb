"""kith dbscan, against scikit-learn."""

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.gpu


@pytest.fixture
def points(kith):
    random = np.random.default_rng(4)
    positions = random.random((3000, 3))
    positions[:2000] = positions[random.geometric(0.25, 2000) % 12] + random.normal(0, 0.02, (2000, 3))
    np.save(kith.folder / "points.npy", positions)
    return positions


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_catalogue_holds_the_clusters_of_scikit_learn(kith, points, ranks):
    theirs = pytest.importorskip("sklearn.cluster").DBSCAN(0.015, min_samples=6).fit(points)
    summary = kith.json("dbscan", "points.npy", "--eps", 0.015, "--min-samples", 6, "-o", "out.hdf5", ranks=ranks)
    with h5py.File(kith.folder / "out.hdf5") as file:
        (groups,) = (values[()] for values in file["Particles"].values())
        sizes, centres = file["Group/GroupLen"][()], file["Group/GroupCM"][()]
        parameters = dict(file["Parameters"].attrs)
    core, count = theirs.core_sample_indices_, theirs.labels_.max() + 1
    assert 5 < count == summary["groups"] == len(set(zip(groups[core], theirs.labels_[core])))
    np.testing.assert_array_equal(groups < 0, theirs.labels_ < 0)
    np.testing.assert_array_equal(sizes, np.bincount(groups[groups >= 0]))
    np.testing.assert_allclose(centres, [points[groups == group].mean(axis=0) for group in range(count)], rtol=1e-6)
    assert (parameters["link_length"], parameters["min_samples"], summary["min_samples"]) == (0.015, 6, 6)


def test_one_sample_is_friends_of_friends(kith, points):
    clusters = kith.json("dbscan", "points.npy", "-b", 0.2, "--min-samples", 1, "--min-members", 20)
    groups = kith.json("fof", "points.npy")
    assert all(clusters[key] == groups[key] > 0 for key in ("link_length", "groups", "members", "largest"))


def test_wrong_use(kith, points):
    assert "--eps" in kith.error("dbscan", "points.npy", status=2)
    assert "--eps" in kith.error("dbscan", "points.npy", "--eps", 1, "-b", 1, status=2)
    assert "--eps" in kith.error("dbscan", "points.npy", "--eps", -1, status=2)
    assert "--min-samples" in kith.error("dbscan", "points.npy", "--eps", 1, "--min-samples", 0, status=2)
