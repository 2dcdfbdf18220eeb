"""kith.haloes gives what the command does."""

import dataclasses
import inspect
import pickle
import re

import galaxies
import h5py
import numpy as np
import pytest
import runs
from catalogues import members_of
from galaxies import assert_same_datasets, datasets
from manual import recipe

library = pytest.importorskip("kith")

SETTINGS = {"attach": [0], "overdensities": ["500c", "200c"], "subhaloes": True, "properties": "all"}
OPTIONS = ["--attach", 0, "--overdensity", "500c,200c", "--subhaloes", "--properties", "all"]


@pytest.fixture(autouse=True)
def snapshot(kith, monkeypatch):
    monkeypatch.chdir(kith.folder)
    return galaxies.swift("snap_099.hdf5", galaxies.universe().types, own_softenings=True)


def attributes(path):
    with h5py.File(path) as file:
        return {
            (group, name): str(value) for group in ("Header", "Parameters") for name, value in file[group].attrs.items()
        }


def test_the_files_are_the_commands(kith, snapshot):
    found = kith.json("fof", snapshot, *OPTIONS, "--sorted-snapshot", "-o", "out/", "--plot", "out.png")
    written = library.haloes(snapshot, **SETTINGS, plot="mine.png").write("mine/", sorted_snapshot=True)
    assert written == found["output"].replace("out/", "mine/")
    for name in ("output", "sorted_snapshot", "swift_catalogue"):
        assert_same_datasets(found[name], found[name].replace("out/", "mine/"))
    assert attributes(written) == attributes(found["output"])
    assert (kith.folder / "mine.png").read_bytes() == (kith.folder / "out.png").read_bytes()


def test_every_option_of_the_command_is_an_argument(kith):
    options = set(re.findall(r"^ +(?:-\w,)?--?([\w-]+)", kith.run("fof", "--help").stdout, re.MULTILINE))
    arguments = {*inspect.signature(library.haloes).parameters, *inspect.signature(library.Haloes.write).parameters}
    renamed = {"overdensity": "overdensities", "precision": "dtype", "output": "path"}
    renamed |= {"no-members": "members", "no-densest": "densest"}
    options -= {"help", "json", "quiet", "dry-run", "no-sync"}
    assert len(options) > 30 and {renamed.get(name, name.replace("-", "_")) for name in options} <= arguments


def test_arrays_have_both_names(snapshot):
    found = library.haloes(snapshot, **SETTINGS)
    stored = datasets(found.write("out.hdf5"))
    assert found.overdensities == ("Crit500", "Crit200") and found.units["GroupMass"] == "1e10 Msun"
    np.testing.assert_array_equal(found.overdensity_masses[:, 1], stored["Group/Group_M_Crit200"])
    np.testing.assert_allclose(found.velocities * runs.A, found["GroupVel"])
    assert found.subhaloes.aperture_masses_by_type.shape == (3, 4, 6) and found.axes.shape == (2, 3, 3)
    for name, values in found.columns.items():
        np.testing.assert_array_equal(values, stored[("Group/" if name.startswith("Group") else "Subhalo/") + name])
    assert [found.members(row).tolist() for row in range(2)] == members_of("out.hdf5")
    assert [found.subhaloes.members(row).tolist() for row in range(3)] == members_of("out.hdf5", "Subhalo")

    copy = pickle.loads(pickle.dumps(found))
    assert copy.subhaloes.members(1).tolist() == found.subhaloes.members(1).tolist()
    with pytest.raises(ValueError, match="a copy"):
        copy.write("copy.hdf5")
    with pytest.raises(ValueError, match="also an input"):
        found.write(snapshot)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("attach", [[], [0]])
def test_a_snapshot_in_memory_on_any_ranks(snapshot, attach, ranks):
    settings = SETTINGS | {"attach": attach}
    expected = library.haloes(snapshot, **settings)
    expected.write("expected.hdf5", sorted_snapshot=True)

    def find(comm):
        found = library.haloes(library.read(snapshot, comm=comm), **settings, comm=comm)
        found.write("found.hdf5", sorted_snapshot=True)
        return found

    whole = library.Catalogue.join(library.ThreadRanks(ranks).run(find))
    assert whole.subhaloes.members(2).tolist() == expected.subhaloes.members(2).tolist()
    assert_same_datasets("found.hdf5", "expected.hdf5")
    assert_same_datasets("found_snapshot.hdf5", "expected_snapshot.hdf5")


def test_changes_to_a_snapshot_count_or_are_refused(snapshot):
    dark = library.read(snapshot, types=1)
    before = library.haloes(dark)
    dark.velocities[:] += 100
    np.testing.assert_allclose(library.haloes(dark).velocities, before.velocities + 100)
    assert library.haloes(dataclasses.replace(dark, box=None), link_length=0.4).total_groups > before.total_groups

    with pytest.raises(ValueError, match="read without type 0"):
        library.haloes(dark, attach=0)
    with pytest.raises(ValueError, match="have 10 rows, but 2000 were read"):
        library.haloes(dataclasses.replace(dark, positions=dark.positions[:10]))
    names = ("positions", "velocities", "ids")
    backward = dataclasses.replace(dark, **{name: getattr(dark, name)[::-1] for name in names})
    assert library.haloes(backward, subhaloes=True, softening=0.005).subhaloes.total == 3
    with pytest.raises(ValueError, match="its ids are no longer those"):
        library.haloes(backward, subhaloes=True)  # The softenings would come from the file.


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"b": 0.2, "link_length": 1}, "not both"),
        ({"overdensities": "200x"}, "'200x' is not an overdensity"),
        ({"attach": 1}, "type 1 links"),
        ({"attach": 99}, "no type 99"),
        ({"hubble": -1}, "not negative"),
        ({"mass": -1}, "not negative"),
        ({"velocities": "Speeds"}, "no field 'Speeds'"),
    ],
)
def test_bad_arguments(snapshot, arguments, words):
    with pytest.raises(ValueError, match=words):
        library.haloes(snapshot, **arguments)


def test_ranks_that_disagree_all_raise(snapshot):
    with pytest.raises(ValueError, match="disagree|differ"):
        library.ThreadRanks(2).run(lambda comm: library.haloes(snapshot, subhaloes=comm.rank == 0, comm=comm))


def test_the_manuals_example(kith):
    shown = recipe("python.md", "Haloes of a snapshot", {"snapdir_099": "snap_099.hdf5"}, kith=library)
    assert shown.ids.tolist() == members_of("out/groups_099/fof_subhalo_tab_099.0.hdf5", "Subhalo")[0]
