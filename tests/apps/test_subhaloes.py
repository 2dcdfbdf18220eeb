"""kith fof --subhaloes and --properties: what they take from each kind of file, and what they write."""

import re
import shutil

import galaxies
import h5py
import numpy as np
import pytest
import runs
from catalogues import members_of
from galaxies import GRAVITY, HUBBLE, SOFTENING
from runs import A, H

pytestmark = pytest.mark.gpu

FIND = ["--attach", 0, "--subhaloes"]


@pytest.fixture(scope="module")
def built():
    return galaxies.universe()


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_as_built(built, members):
    host, satellite, edge = map(set, members)
    assert len(satellite & built.satellite) > 135 and len(satellite - built.satellite) < 10
    assert len(host & built.host) > 570 and built.cold <= host and not built.hot & (host | satellite)
    assert len(edge) > 190 and edge <= built.edge


@pytest.mark.parametrize(
    ("write", "length", "mass"),
    [
        (galaxies.gadget4, 1, 1),
        (galaxies.arepo, 1000, 1),
        (galaxies.swift, 1 / H, 1 / H),
        (lambda path, types: galaxies.swift(path, types, own_softenings=True), 1 / H, 1 / H),
    ],
    ids=["Gadget-4", "AREPO", "SWIFT", "SWIFT's own softenings"],
)
def test_every_code_gives_the_same_physical_subhaloes(kith, built, write, length, mass):
    words = [*FIND, "--attach-rule", "gadget", "--overdensity", "200c"]
    found = runs.run(kith, "fof", write("snap.hdf5", built.types), *words)
    assert (found["groups"], found["subhaloes"], found["satellites"], found["notices"]) == (2, 3, 1, [])
    assert found["gravitational_constant"] == pytest.approx(GRAVITY * length / mass, rel=1e-3)
    assert found["hubble_rate"] == pytest.approx(HUBBLE / length, rel=1e-5)
    assert found["softening"] in ([], pytest.approx([SOFTENING * length] * 2, rel=1e-6))
    members = members_of("out.hdf5", "Subhalo")
    assert_as_built(built, members)

    stored = galaxies.datasets("out.hdf5")
    every = {name: np.concatenate([built.types[kind][name] for kind in (0, 1)]) for name in built.types[1]}
    for row, ids in enumerate(members):
        own = {name: values[np.isin(every["ParticleIDs"], ids)] for name, values in every.items()}
        velocity = np.average(own["Velocities"], axis=0, weights=own["Masses"])
        np.testing.assert_allclose(stored["Subhalo/SubhaloVel"][row], velocity, atol=1e-6)
        offsets = (own["Coordinates"] - stored["Subhalo/SubhaloPos"][row] / length + 10) % 20 - 10
        order = np.argsort(radii := A * np.linalg.norm(offsets, axis=1))
        circular = np.sqrt(GRAVITY * np.cumsum(own["Masses"][order])[6:] / radii[order][6:])
        assert stored["Subhalo/SubhaloVmax"][row] == pytest.approx(circular.max(), rel=1e-3)
        assert stored["Subhalo/SubhaloIDMostbound"][row] == ids[0]
    assert stored["Group/GroupNsubs"].tolist() == [2, 1] and stored["Group/GroupFirstSub"].tolist() == [0, 2]
    for name in ("GroupPos", "GroupOverdensityPos"):
        np.testing.assert_array_equal(stored["Group/" + name], stored["Subhalo/SubhaloPos"][[0, 2]])


def test_tipsy(kith, built):
    options, ids = galaxies.tipsy("snap.std", built.types)
    found = runs.run(kith, "fof", "snap.std", *FIND, *options, ranks=3)
    assert found["gravitational_constant"] == 1
    assert found["hubble_rate"] == pytest.approx(np.sqrt(8 * np.pi / 3) * HUBBLE / 100, rel=1e-4)
    assert sum("divided by 1.4" in text or "from its temperature" in text for text in found["notices"]) == 2
    assert_as_built(built, [ids[rows].tolist() for rows in members_of("out.hdf5", "Subhalo")])
    kith.run("fof", "snap.std", *FIND, *options, "--softening", SOFTENING / 20, "-o", "given.hdf5")
    assert members_of("given.hdf5", "Subhalo") == members_of("out.hdf5", "Subhalo")

    notices = kith.json("fof", "snap.std", *FIND, "--box", 1)["notices"]
    assert sum("not to expand" in text or "as if it were cold" in text for text in notices) == 2


def test_a_run_that_does_not_expand_has_its_own_g_and_no_limit(kith, built):
    physical = galaxies.converted(built.types, Coordinates=A, Velocities=A**0.5, Masses=GRAVITY)
    settings = {"ComovingIntegrationOn": 0, "GravityConstantInternal": 1.0, "SofteningComovingClass0": A * SOFTENING}
    galaxies.gadget4("snap.hdf5", physical, **settings, SofteningMaxPhysClass0=1e-9)
    found = runs.run(kith, "fof", "snap.hdf5", *FIND, "--link-length", 0.15, "--box", 20 * A)
    assert (found["gravitational_constant"], found["hubble_rate"]) == (1, 0)
    assert found["softening"] == [SOFTENING, A * SOFTENING]
    assert_as_built(built, members_of("out.hdf5", "Subhalo"))


def test_a_table_takes_its_constants_from_the_options(kith, built):
    dark = built.types[1]
    columns = np.column_stack([A * dark["Coordinates"], dark["Velocities"], dark["Masses"]])
    np.savetxt("in.csv", columns, delimiter=",", header="x,y,z,vx,vy,vz,mass", comments="")
    line = ["fof", "in.csv", "--box", 20 * A, "--subhaloes"]
    assert "--softening X" in kith.error(*line)
    assert "concentrations and profiles need a sphere" in kith.error(*line, "--properties", "all")
    assert "--gravitational-constant" in kith.error(*line, "--softening", 0.002)
    assert kith.json(*line, "--softening", 0.002, "--gravitational-constant", GRAVITY)["satellites"] == 1
    # Only subhaloes feel the Hubble flow, so it is no concern of a group's spin.
    groups = kith.json(*line[:-1], "--properties", "spin,vmax", "--gravitational-constant", GRAVITY)
    assert [notice for notice in groups["notices"] if "expand" in notice] == []


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_error_says_what_to_give(kith, built, ranks):
    galaxies.gadget4("snap.hdf5", built.types, SofteningComovingClass1=0.0)
    line = ["fof", "snap.hdf5", *FIND, "-o", "out/", "--sorted-snapshot"]
    assert "none for type 0; give --softening X" in kith.error(*line, ranks=ranks)
    with h5py.File("snap.hdf5", "r+") as file:
        del file["PartType1/Velocities"]
    assert "has none for type 1; name their field with --velocities" in kith.error(*line, ranks=ranks)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--subhaloes --softening 0", "--softening must be above 0"),
        ("--subhaloes --link-neighbours 1", "--link-neighbours must be at least 2"),
        ("--subhaloes --velocities none", "need velocities"),
        ("--properties spin,colour", "'colour' is not one of the properties spin, shape"),
        ("--apertures 2,1", "must ascend"),
        ("--sorted-snapshot", "needs -o"),
    ],
)
def test_wrong_use(kith, options, words):
    assert words in kith.error("fof", "snap.hdf5", *options.split(), status=2)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("PartType1/Velocities", np.nan, "point 250 of type 1 has a velocity that is NaN"),
        ("PartType0/InternalEnergy", -1, "point 250 of type 0 has a thermal energy that is negative"),
        ("PartType0/Masses", -1, "point 250 of type 0 has a mass that is negative"),
    ],
)
def test_a_bad_value_is_named_as_the_file_has_it(kith, built, field, value, words):
    with h5py.File(galaxies.gadget4("snap.hdf5", built.types), "r+") as file:
        file[field][250] = value
    assert f"snap.hdf5: {words}" in kith.error("fof", "snap.hdf5", *FIND, ranks=3)


def test_numbers_of_neighbours_are_those_of_the_runs_subfind(kith, built):
    def search(*options, **parameters):
        found = runs.run(kith, "fof", galaxies.gadget4("snap.hdf5", built.types, **parameters), *FIND, *options)
        with h5py.File("out.hdf5") as file:
            counts = [file["Parameters"].attrs[name] for name in ("density_neighbours", "link_neighbours")]
        return *counts, found["satellites"], len(found["notices"])

    assert search(DesNumNgb=32) == (64, 20, 1, 0)
    assert search(DesNumNgb=32, DesLinkNgb=180) == (32, 180, 0, 2)  # the satellite has 150 particles
    assert search("--density-neighbours", 48, "--link-neighbours", 25, DesNumNgb=32, DesLinkNgb=180) == (48, 25, 1, 0)


def test_gas_that_is_left_out_gets_a_notice(kith, built):
    found = runs.run(kith, "fof", galaxies.gadget4("snap.hdf5", built.types), "--subhaloes")
    runs.assert_notices(found, "will be in no subhalo")


def test_softenings_that_vary(kith, built):
    galaxies.arepo("snap.hdf5", built.types)
    with h5py.File("snap.hdf5", "r+") as file:
        file.create_group("Config").attrs.update(ADAPTIVE_HYDRO_SOFTENING="", INDIVIDUAL_GRAVITY_SOFTENING=34.0)
    notices = runs.run(kith, "fof", "snap.hdf5", *FIND)["notices"]
    assert [re.search(r"type \d", notice)[0] for notice in notices] == ["type 0", "type 1"]
    by_type = members_of("out.hdf5", "Subhalo")

    with h5py.File("snap.hdf5", "r+") as file:
        del file["Config"]
        file["PartType1/Softenings"] = np.full(galaxies.DARK, 2800 * SOFTENING)
    runs.assert_notices(runs.run(kith, "fof", "snap.hdf5", *FIND, ranks=3), "divided by 2.8")
    assert members_of("out.hdf5", "Subhalo") == by_type


def test_cold_gas_and_softenings_by_type(kith, built):
    galaxies.gadget4("snap.hdf5", built.types)
    with h5py.File("snap.hdf5", "r+") as file:
        del file["PartType0/InternalEnergy"]
    found = runs.run(kith, "fof", "snap.hdf5", *FIND, "--softening", "0.002,0.003")
    assert found["softening"] == [0.002, 0.003]
    runs.assert_notices(found, "as if it were cold")
    assert len(built.hot & set(members_of("out.hdf5", "Subhalo")[0])) > 95


def test_properties_are_those_of_the_library_in_every_kind_of_output(kith, built):
    library = pytest.importorskip("kith")
    line = ["fof", galaxies.gadget4("snap.hdf5", built.types), *FIND, "--properties", "all"]
    found = runs.run(kith, *line, "--overdensity", "500c,200m", ranks=3)
    np.testing.assert_allclose(found["apertures"], np.array([10, 30, 50, 100]) * H / 1000)

    def fields(kind):
        given = built.types[kind]
        return {
            "masses": given["Masses"],
            "velocities": given["Velocities"],
            "ids": given["ParticleIDs"].astype(np.int64),
            "types": np.full(len(given["Masses"]), kind),
        }

    gas = library.Particles(
        built.types[0]["Coordinates"], **fields(0), internal_energies=built.types[0]["InternalEnergy"]
    )
    expected = library.Tree(built.types[1]["Coordinates"], box=20, device="cpu").catalogue(
        found["link_length"],
        **fields(1),
        attached=gas,
        overdensities=[found["density_Crit500"], found["density_Mean200"]],
        subhaloes=True,
        gravitational_constant=GRAVITY,
        scale_factor=A,
        hubble_rate=HUBBLE,
        softening=SOFTENING,
        spin=True,
        shape=True,
        vmax=True,
        concentration=True,
        profile_radii=found["profile_radii"],
        apertures=found["apertures"],
    )
    stored = galaxies.datasets("out.hdf5")
    kith.run(*line, "--overdensity", "500c,200m", "-o", "out.csv")
    for name, haloes, text in (("Group", expected, "out.csv"), ("Subhalo", expected.subhaloes, "out_subhaloes.csv")):
        columns = {"Spin": haloes.spins, "AxisRatios": haloes.axis_ratios, "Axes": haloes.axes, "Vmax": haloes.vmax}
        columns |= {"VmaxRad": haloes.vmax_radii, "MassProfile": haloes.profiles, "CM": haloes.centres}
        columns |= {"ApertureMass": haloes.aperture_masses, "ApertureMassType": haloes.aperture_masses_by_type}
        columns |= {"_Lambda_Crit500": haloes.spin_parameters[:, 0], "_C_Mean200": haloes.concentrations[:, 1]}
        columns |= {"_M_Mean200": haloes.overdensity_masses[:, 1], "_R_Crit500": haloes.overdensity_radii[:, 0]}
        table = np.genfromtxt(text, delimiter=",", names=True)
        for column, values in columns.items():
            written = stored[f"{name}/{name}{column}"].reshape(len(values), -1)
            np.testing.assert_allclose(written, values.reshape(written.shape), rtol=1e-6, err_msg=column)
            listed = [table[each] for each in table.dtype.names if re.fullmatch(rf"{name}{column}(_\d+)?", each)]
            np.testing.assert_array_equal(np.transpose(listed), written)
    kith.run(*line, "-o", "out.csv")  # Both tables are Kith's own, and may be replaced.
    assert "Group_C_Crit200" in (kith.folder / "out.csv").read_text()


def test_every_dataset_has_its_unit_and_a_description(kith, built):
    galaxies.gadget4("snap.hdf5", built.types)
    kith.run(
        "fof", "snap.hdf5", *FIND, "--properties", "all", "--observer", "0,0,0", "--sorted-snapshot", "-o", "fof.hdf5"
    )
    kith.run("knn", "snap.hdf5", "-k", 2, "-o", "knn.hdf5")
    kith.run("density", "snap.hdf5", "--field", "velocities", "-o", "density.hdf5")
    kith.run("pairs", "snap.hdf5", "--bins", "0,1", "--weights", "masses", "-o", "pairs.hdf5")
    kith.run("generate", "uniform", 10, "-o", "generate.hdf5")
    labels = {}
    for path in ("fof.hdf5", "fof_snapshot.hdf5", "knn.hdf5", "density.hdf5", "pairs.hdf5", "generate.hdf5"):
        with h5py.File(path) as file:
            labels |= {(path, name): dict(file[name].attrs) for name in galaxies.datasets(path)}
    assert [name for name, label in labels.items() if not (label.get("units") and label.get("description"))] == []

    expected = {
        ("fof.hdf5", "Group/GroupPos"): ("cMpc/h", runs.MPC * A / H),
        ("fof.hdf5", "Group/GroupVel"): ("(km/s) a^-1", 1e5 / A),
        ("fof.hdf5", "Subhalo/SubhaloMass"): ("1e10 Msun/h", 1e10 * runs.MSUN / H),
        ("fof.hdf5", "Subhalo/SubhaloVmaxRad"): ("Mpc/h", runs.MPC / H),
        ("fof.hdf5", "Subhalo/SubhaloSpin"): ("(Mpc/h) (km/s)", 1e5 * runs.MPC / H),
        ("fof.hdf5", "IDs/ID"): ("1", 1),
        ("density.hdf5", "densities"): ("(1e10 Msun/h) (cMpc/h)^-3", 1e10 * runs.MSUN / H / (runs.MPC * A / H) ** 3),
    }
    for name, (text, physical) in expected.items():
        label = labels[name]
        assert label["units"] == text
        assert label["to_cgs"] * A ** label["a_scaling"] * H ** label["h_scaling"] == pytest.approx(physical, abs=0)
    assert labels["generate.hdf5", "PartType1/Coordinates"]["units"] == "code_length"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "options", [["--min-members", 5000], ["--softening", 1000]], ids=["no groups", "nothing bound"]
)
def test_no_subhaloes_is_an_empty_table(kith, built, options):
    line = ["fof", galaxies.gadget4("snap.hdf5", built.types), *FIND, *options, "--properties", "all"]
    found = kith.json(*line, "-o", "out/", "--sorted-snapshot", "--plot", "out.png", ranks=3)
    stored = galaxies.datasets(found["output"])
    assert found["subhaloes"] == 0 and stored["Subhalo/SubhaloOffsetType"].shape == (0, 6)
    assert (stored["Group/GroupFirstSub"] == -1).all()
    if found["groups"] > 0:
        ds = pytest.importorskip("yt").load(found["output"])
        assert ds.all_data()["Group", "particle_number"].tolist() == stored["Group/GroupLen"].tolist()
        assert ds.halo("Group", 1)["Group", "member_ids"].tolist() == members_of(found["output"])[1]


def test_the_plot_is_the_same_on_any_ranks_and_circles_the_satellite(kith, built):
    image = pytest.importorskip("matplotlib.image")
    line = ["fof", galaxies.gadget4("snap.hdf5", built.types), *FIND, "-o", "out.hdf5"]
    kith.run(*line, "--plot", "one.png")
    kith.run(*line, "--plot", "three.png", ranks=3)
    assert (kith.folder / "one.png").read_bytes() == (kith.folder / "three.png").read_bytes()

    panel = image.imread("one.png")[80:848, 1802:2570, :3]
    rows, columns = np.nonzero(np.abs(panel - np.array([110, 235, 255]) / 255).max(axis=2) < 0.1)
    stored = galaxies.datasets("out.hdf5")
    pixels = 384 / (1.05 * stored["Group/GroupExtent"][0])
    x, y = ((stored["Subhalo/SubhaloPos"][:2] - stored["Group/GroupCM"][0]) * pixels).T[:2, :, None]
    radii = stored["Subhalo/SubhaloHalfmassRad"][:2, None] / A * pixels
    on_ring = np.abs(np.hypot(columns - 384 - x, 384 - rows - y) - radii) < 3
    assert on_ring.any(axis=0).all() and (on_ring.sum(axis=1) > 30).all()


def test_a_dry_run_foresees_the_subhaloes_and_the_copy(kith, built):
    line = ["fof", galaxies.gadget4("snap.hdf5", built.types), "--attach", 0, "-o", "out/", "--dry-run"]
    before = kith.files()
    plain, subhaloes, copy = (kith.json(*line, *more) for more in ([], ["--subhaloes"], ["--sorted-snapshot"]))
    assert kith.files() == before
    assert subhaloes["host_bytes_per_rank"] > plain["host_bytes_per_rank"]
    assert copy["output_bytes"] - plain["output_bytes"] == sum(
        values.nbytes for values in galaxies.datasets("snap.hdf5").values()
    )


def agreement(ours, theirs):
    """For their subhaloes of 50 or more: whether each is matched and identical, its error in length, and its rank."""
    members = [set(ids) for ids in members_of(ours, "Subhalo")]
    owners = {particle: row for row, ids in enumerate(members) for particle in ids}
    stored = galaxies.datasets(theirs)
    rows = []
    columns = (stored[f"Subhalo/Subhalo{name}"] for name in ("OffsetType", "Len", "RankInGr"))
    for offsets, length, rank in zip(*columns, strict=True):
        if length < 50:
            continue
        ids = set(stored["IDs/ID"][offsets[1] : offsets[1] + length].tolist())
        best = members[np.bincount([owners[each] for each in ids if each in owners] or [0]).argmax()]
        shared = len(ids & best)
        rows.append((shared > max(len(ids), len(best)) / 2, ids == best, abs(len(best) / length - 1), rank))
    return rows


def test_gadget4s_subhaloes_in_any_order_and_on_any_ranks(kith, data):
    options = ["--subhaloes", "--min-members", 32, "--no-densest"]
    rows = []
    for number in (5, 6, 7):
        kith.run("fof", data / f"subfind/snapshot_00{number}.hdf5", *options, "-o", "out.hdf5")
        rows += agreement("out.hdf5", data / f"subfind/no_history/fof_subhalo_tab_00{number}.hdf5")
    matched, identical, errors, ranks = np.array(rows).T
    figures = matched.mean(), identical.mean(), np.percentile(errors, 95), identical[ranks > 0].mean()
    assert len(rows) > 200 and (ranks > 0).sum() > 15
    assert figures[0] >= 0.98 and figures[1] >= 0.85 and figures[2] <= 0.01 and figures[3] >= 0.7

    shutil.copyfile(data / "subfind/snapshot_007.hdf5", "shuffled.hdf5")
    with h5py.File("shuffled.hdf5", "r+") as file:
        order = np.random.default_rng(0).permutation(len(file["PartType1/Coordinates"]))
        for values in file["PartType1"].values():
            values[...] = values[()][order]
    kith.run("fof", "shuffled.hdf5", *options, "-o", "other.hdf5", ranks=3)
    with h5py.File("out.hdf5", "r+") as file:
        file["Particles/GroupIndex"][...] = file["Particles/GroupIndex"][()][order]
    galaxies.assert_same_datasets("out.hdf5", "other.hdf5")


def test_the_table_has_gadget4s_columns_and_values(kith, data):
    line = ["--subhaloes", "--min-members", 32, "--no-densest", "--overdensity", "200c,500c,200m,vir"]
    kith.run("fof", data / "subfind/snapshot_005.hdf5", *line, "--sorted-snapshot", "-o", "out.hdf5")
    ours = galaxies.datasets("out.hdf5")
    theirs = galaxies.datasets(data / "subfind/no_history/fof_subhalo_tab_005.hdf5")
    assert set(theirs) - set(ours) == {"Group/GroupAscale"}
    keys = [zip(each["Subhalo/SubhaloIDMostbound"], each["Subhalo/SubhaloLen"], strict=True) for each in (ours, theirs)]
    ours_by_key = {key: row for row, key in enumerate(keys[0])}
    mine, their = np.array([(ours_by_key[key], row) for row, key in enumerate(keys[1]) if key in ours_by_key]).T
    assert len(mine) > 100

    def assert_mostly_close(name, mine, their):
        close = np.isclose(ours[name][mine], theirs[name][their], rtol=1e-3, atol=1e-3).reshape(len(mine), -1)
        assert close.all(axis=1).mean() > 0.9, name

    for name in (
        "Mass",
        "MassType",
        "Pos",
        "CM",
        "Vel",
        "VelDisp",
        "Spin",
        "Vmax",
        "VmaxRad",
        "RankInGr",
        "ParentRank",
    ):
        assert_mostly_close(f"Subhalo/Subhalo{name}", mine, their)
    groups = ours["Subhalo/SubhaloGroupNr"][mine], theirs["Subhalo/SubhaloGroupNr"][their]
    for name in ("GroupPos", "GroupVel", "GroupMass", "GroupNsubs"):
        assert_mostly_close(f"Group/{name}", *groups)
    for name in ("Group/Group_M_Crit200", "Group/Group_R_Mean200", "Group/Group_M_TopHat200"):
        assert np.median(ours[name][groups[0]] / theirs[name][groups[1]]) == pytest.approx(1, abs=0.01)
