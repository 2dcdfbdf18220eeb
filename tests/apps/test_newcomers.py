"""Names for particle types, and the notices that a first run may need."""

import re

import galaxies
import numpy as np
import pytest
import runs

library = pytest.importorskip("kith")

NAMES = {
    0: ["gas", "Gas", "PartType0"],
    1: ["dm", "dark", "dark-matter", "dark_matter"],
    4: ["stars", "star", "4"],
    5: ["bh", "black_holes"],
}


@pytest.fixture
def snapshot(kith):
    """Type t has 10 (t + 1) particles."""
    types = {kind: runs.matter(0.1, count=10 * (kind + 1)) for kind in NAMES}
    return runs.write(kith.folder / "types.hdf5", types, runs.AREPO)


def test_python_takes_names(snapshot):
    for kind, names in NAMES.items():
        for name in names:
            np.testing.assert_array_equal(library.read(snapshot, name).types, [kind] * 10 * (kind + 1))
    for types in ("stars,gas", ["stars", 0, "gas"], np.array(["gas", "stars"])):
        assert library.read(snapshot, types).total == 60
    assert library.read(snapshot, "neutrinos").total == 0
    found = library.haloes(snapshot, link_length=1, types="stars", attach=["gas", "bh"])
    assert (list(found.parameters["types"]), list(found.parameters["attach"])) == ([4], [0, 5])


def test_a_wrong_name_on_one_rank_is_an_error_on_all(snapshot):
    def read(comm):
        with pytest.raises(ValueError, match="'dust' is not a particle type; give a number, or gas, dm"):
            library.read(snapshot, "dust" if comm.rank == 1 else "gas", comm=comm)

    library.ThreadRanks(2).run(read)


def test_the_command_takes_names(kith, snapshot):
    knn = kith.json("knn", snapshot, "-k", 1, "--types", "stars,0,gas", "--queries", snapshot, "--query-types", "bh")
    assert (knn["types"], knn["points"], knn["second_types"], knn["queries"]) == ([0, 4], 60, [5], 60)
    assert kith.json("pairs", snapshot, "--bins", "0,1", "--with", snapshot, "--with-types", "dm")["second_types"] == [
        1
    ]
    assert kith.json("fof", snapshot, "--attach", "gas,black-holes")["attach_types"] == [0, 5]


def test_swifts_attach_rule_gets_a_notice_unless_one_is_chosen(kith, caplog):
    def noted(*words):
        return any("--attach-rule swift" in notice for notice in runs.run(kith, "fof", *words)["notices"])

    types = galaxies.universe().types
    swift = galaxies.swift(kith.folder / "swift.hdf5", types)
    assert noted(swift, "--attach", "gas")
    assert not noted(swift, "--attach", "gas", "--attach-rule", "gadget")
    assert not noted(swift, "--attach", "bh")
    assert not noted(galaxies.gadget4(kith.folder / "gadget.hdf5", types), "--attach", "gas")

    library.haloes(swift, attach="gas", attach_rule="gadget")
    assert "--attach-rule swift" not in caplog.text
    assert library.haloes(swift, attach="gas").parameters["attach_rule"] == "gadget"
    assert "--attach-rule swift" in caplog.text


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("knn -k 2", "--index-type int32 --kth-only"),
        ("density", "--field velocities"),
        ("fof", "--no-members --no-densest --velocities none --ids none --omega-lambda 0.6 --unit-velocity 1"),
        ("fof", "--overdensity 200c --potentials none --observer 1,2,3 --profile-radii 1 --apertures 0.1"),
        ("dbscan -b 0.2", "--properties vmax --gravitational-constant 2"),
    ],
)
def test_an_option_that_shows_only_in_the_output_gets_a_notice(kith, line, options):
    def run(*words):
        summary = kith.json(*line.split(), snapshot, *words)
        idle = {notice.split()[0] for notice in summary.pop("notices") if "has no effect without -o" in notice}
        return idle, {key: value for key, value in summary.items() if key not in ("seconds", "peak_bytes")}

    snapshot = galaxies.gadget4(kith.folder / "snap.hdf5", galaxies.universe().types)
    idle, summary = run(*options.split())
    assert idle == set(re.findall(r"--[a-z-]+", options))
    assert run() == (set(), summary)
    assert run(*options.split(), "-o", "out.hdf5")[0] == set()
