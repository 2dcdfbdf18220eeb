"""What yt, pynbody and illustris_python load from a catalogue is right, or does not load.

The recipes are taken from the manual as they stand. The right values are worked out here, in cgs, from the particles.
"""

import re
import shutil
import struct
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from manual import recipe
from settings import ROOT

KPC, MSUN, GRAVITY = 3.085678e21, 1.989e33, 6.674e-8
A, H, OMEGA = 1 / 3, 0.7, 0.3
CRITICAL_TODAY = 3 * (H * 1e7 / (1000 * KPC)) ** 2 / (8 * np.pi * GRAVITY)
CRITICAL = CRITICAL_TODAY * (OMEGA / A**3 + 1 - OMEGA)
BOX = 20000 * KPC  # comoving
COUNT = 3000
MASS = OMEGA * CRITICAL_TODAY * BOX**3 / COUNT
SIZES = [400, 250, 100]

PIECE = "out/groups_099/fof_subhalo_tab_099.0.hdf5"
FORMS = {
    "folder": (["-o", "out/"], 1),
    "folder of shards": (["-o", "out/", "--shards"], 2),
    "file": (["-o", "groups.hdf5"], 1),
    "file of shards": (["-o", "groups.z2.hdf5", "--shards"], 2),
}


def in_yt(path):
    pytest.importorskip("yt").set_log_level("error")
    return recipe("catalogues.md", "yt", {PIECE: path}).ds


def in_pynbody(snapshot, catalogue, group):
    pytest.importorskip("pynbody")
    names = {"snapdir_099/snap_099": snapshot, PIECE: catalogue, "group = 0": f"group = {group}"}
    return recipe("catalogues.md", "pynbody", names).halo


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def universe():
    """Three tight clumps among a lattice at z = 2, in no order: comoving positions and peculiar velocities in cgs."""
    random = np.random.default_rng(3)
    positions = (np.indices((15, 15, 15)).reshape(3, -1).T[:COUNT] + 0.5) * BOX / 15
    velocities = random.normal(0, 1e7, (COUNT, 3))
    members = np.split(random.permutation(COUNT), np.cumsum(SIZES))[:-1]
    for rows, corner in zip(members, [(2, 3, 4), (9, 12, 1), (13, 6, 10)], strict=True):
        positions[rows] = np.array(corner) * BOX / 15 + random.normal(0, 20 * KPC, (len(rows), 3))
        velocities[rows] += random.uniform(2e7, 5e7, 3)
    return SimpleNamespace(positions=positions, velocities=velocities, members=members)


def write_hdf5(universe, length, mass, velocity, **groups):
    """`length`, `mass` and `velocity` are the cgs values of 1 in the file."""
    with h5py.File("snap_099.hdf5", "w") as file:
        counts = [0, COUNT, 0, 0, 0, 0]
        header = {"NumPart_ThisFile": counts, "NumPart_Total": counts, "NumFilesPerSnapshot": 1, "MassTable": [0.0] * 6}
        file.create_group("Header").attrs.update(header, BoxSize=BOX / length, Time=A, Redshift=1 / A - 1)
        for name, attributes in groups.items():
            file.require_group(name).attrs.update(attributes)
        file["PartType1/Coordinates"] = universe.positions / length
        file["PartType1/Velocities"] = universe.velocities / velocity
        file["PartType1/Masses"] = np.full(COUNT, MASS / mass)
        file["PartType1/ParticleIDs"] = np.arange(COUNT, dtype=np.uint64)
    return ["snap_099.hdf5"]


def gadget_family(universe, group, length, mass, velocity, **more):
    settings = {"Omega0": OMEGA, "OmegaLambda": 1 - OMEGA, "OmegaBaryon": 0.0, "HubbleParam": H}
    settings |= {"UnitLength_in_cm": length, "UnitMass_in_g": mass, "UnitVelocity_in_cm_per_s": velocity}
    return write_hdf5(universe, length / H, mass / H, velocity * A**0.5, **{group: settings | more})


def arepo(universe):
    return gadget_family(universe, "Header", KPC, 1e10 * MSUN, 1e5)


def gadget4(universe):
    """In units that no reader would guess."""
    return gadget_family(universe, "Parameters", 1000 * KPC, 1e12 * MSUN, 1e6, ComovingIntegrationOn=1, Hubble=10.0)


def swift(universe):
    length, mass = 1000 * KPC, 1e10 * MSUN
    header = {"Code": np.bytes_("SWIFT"), "Scale-factor": [A], "Time": [0.0033], "BoxSize": [BOX / length] * 3}
    cosmology = {"Omega_cdm": [OMEGA], "Omega_b": [0.0], "Omega_m": [OMEGA], "Omega_lambda": [1 - OMEGA], "h": [H]}
    units = {"Unit length in cgs (U_L)": [length], "Unit mass in cgs (U_M)": [mass]}
    units["Unit time in cgs (U_t)"] = [length / 1e5]
    cosmology["Cosmological run"] = [1]
    return write_hdf5(universe, length, mass, 1e5, Header=header, Cosmology=cosmology, Units=units)


def tipsy(universe):
    """The box is 1, the critical density is 1 and G is 1; velocities are comoving."""
    mass = CRITICAL_TODAY * BOX**3
    velocity = np.sqrt(GRAVITY * mass / BOX)
    records = np.zeros((COUNT, 9), ">f4")
    records[:, 0] = MASS / mass
    records[:, 1:4] = (universe.positions / BOX + 0.5) % 1 - 0.5
    records[:, 4:7] = universe.velocities / (A * velocity)
    with open("snap_099.std", "wb") as file:
        file.write(struct.pack(">d6i", A, COUNT, 3, 0, COUNT, 0, 0) + records.tobytes())
    cosmology = ["--box", 1, "--omega-matter", OMEGA, "--hubble", H, "--redshift", 1 / A - 1]
    return ["snap_099.std", *cosmology, "--unit-length", BOX * H, "--unit-mass", mass * H, "--unit-velocity", velocity]


def assert_physical(universe, positions, masses, velocities, sphere_masses, sphere_radii):
    """All are proper, and in cgs."""
    centres = np.array([universe.positions[rows].mean(axis=0) for rows in universe.members])
    np.testing.assert_allclose(positions % (A * BOX), A * centres, rtol=1e-5)
    np.testing.assert_allclose(masses, MASS * np.array(SIZES), rtol=1e-5)
    np.testing.assert_allclose(velocities, [universe.velocities[rows].mean(axis=0) for rows in universe.members], 1e-5)
    np.testing.assert_allclose(sphere_masses, masses, rtol=0.05)  # a few of the lattice's particles lie inside too
    np.testing.assert_allclose(sphere_masses / (4 / 3 * np.pi * sphere_radii**3), 200 * CRITICAL, rtol=1e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("code", [gadget4, arepo, swift, tipsy])
def test_physical_values_at_redshift_two(kith, universe, code, form):
    words, ranks = FORMS[form]
    path = kith.json("fof", *code(universe), "--overdensity", "200c", *words, ranks=ranks)["output"]
    ds = in_yt(path)
    fields = ["particle_position", "particle_mass", "particle_velocity", "Group_M_Crit200", "Group_R_Crit200"]
    assert_physical(universe, *(ds.all_data()["Group", field].in_cgs().d for field in fields))
    assert ds.critical_density.to_value("g/cm**3") == pytest.approx(CRITICAL, rel=1e-3, abs=0)
    np.testing.assert_allclose(ds.domain_width.to_value("cm"), A * BOX, rtol=1e-5)
    for group, rows in enumerate(universe.members):
        np.testing.assert_array_equal(ds.halo("Group", group)["Group", "member_ids"], np.sort(rows))

    if "folder" in form:
        pytest.importorskip("illustris_python")
        loaded = recipe("catalogues.md", "illustris_python", {"99": 0} if code is tipsy else {})  # tipsy has no number
        header, haloes = loaded.header, loaded.haloes
        length = header["UnitLength_in_cm"] * header["Time"] / header["HubbleParam"]
        mass = header["UnitMass_in_g"] / header["HubbleParam"]
        velocity = header["UnitVelocity_in_cm_per_s"] / header["Time"]
        units = {"GroupPos": length, "GroupMass": mass, "GroupVel": velocity}
        units |= {"Group_M_Crit200": mass, "Group_R_Crit200": length}
        assert_physical(universe, *(haloes[name] * unit for name, unit in units.items()))


def test_everything_in_a_folder_is_in_the_same_units(kith, universe):
    """SWIFT's particles, which carry no h, give the folder that the same particles in Mpc/h do."""
    found = []
    for code, h in [(swift, 1), (lambda universe: gadget_family(universe, "Header", 1000 * KPC, 1e10 * MSUN, 1e5), H)]:
        observer = ",".join(str(h * x) for x in (1, 2, 3))
        summary = kith.json("fof", *code(universe), "--overdensity", "200m", "--observer", observer, "-o", "out/")
        assert any("multiplied by h = 0.7" in notice for notice in summary["notices"]) == (code is swift)
        with h5py.File(PIECE) as file:
            settings = {name: file["Parameters"].attrs[name] for name in ("link_length", "box", "observer")}
            settings["density"] = file["Parameters"].attrs["density_Mean200"]
            found.append({name: values[()] for name, values in file["Group"].items()} | settings)
            found[-1] |= {name: file["Header"].attrs[name] for name in ("BoxSize", "HubbleParam", "UnitsPerLittleH")}
    for name, values in found[0].items():
        np.testing.assert_allclose(values, found[1][name], rtol=1e-3, err_msg=name)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("output", ["./", "fof_subhalo_tab_099.hdf5"])
def test_pynbody_gives_the_members_or_refuses(kith, universe, output):
    """Both outputs are where pynbody looks by itself."""
    pynbody = pytest.importorskip("pynbody")
    path = kith.json("fof", *arepo(universe), "-o", output)["output"]
    (kith.folder / "snapdir_099").mkdir()
    shutil.copy("snap_099.hdf5", "snapdir_099/snap_099.0.hdf5")
    for snapshot in ("snap_099.hdf5", "snapdir_099/snap_099"):
        for where in ({}, {"filename": path}, {"filename": path.removesuffix(".0.hdf5")}):
            with pytest.raises(RuntimeError, match="No halo catalogue"):
                pynbody.load(snapshot).halos(**where)
    for group, rows in enumerate(universe.members):
        np.testing.assert_array_equal(in_pynbody("snap_099.hdf5", path, group)["iord"], np.sort(rows))


def test_illustris_python_refuses_to_cut_an_unsorted_snapshot(kith, universe):
    illustris = pytest.importorskip("illustris_python")
    kith.run("fof", *arepo(universe), "-o", "out/")
    (kith.folder / "out/snapdir_099").mkdir()
    shutil.copy("snap_099.hdf5", "out/snapdir_099/snap_099.0.hdf5")
    with pytest.raises(FileNotFoundError, match="offsets"):
        illustris.snapshot.loadHalo("out", 99, 0, "dm")


def test_what_the_readme_writes_opens_in_yt(kith, universe):
    yt = pytest.importorskip("yt")
    words = re.search(r"bin/kith (fof .*)", (ROOT / "README.md").read_text())[1].split()
    shutil.move(*arepo(universe), words[1])
    path = kith.json(*words)["output"]
    for ds in (yt.load(path), in_yt(path)):
        np.testing.assert_allclose(ds.all_data()["Group", "particle_mass"].to_value("g"), MASS * np.array(SIZES), 1e-3)


def test_yt_wraps_each_axis_at_its_own_length(kith):
    yt = pytest.importorskip("yt")
    kith.save("points.npy", np.repeat([[0.25, 0.5, 7], [-0.25, -0.5, 7], [0.25, 0.5, -7]], [30, 25, 20], axis=0))
    summary = kith.json("fof", "points.npy", "--box", "1,2,0", "--link-length", 0.1, "-o", "out/")
    assert any("stand-ins for BoxSize, Omega0, HubbleParam" in notice for notice in summary["notices"])
    ds = yt.load(summary["output"])
    assert ds.sphere([0.25, 0.5, 7], 0.4)["Group", "particle_number"].tolist() == [30]
    assert ds.sphere([0.75, 1.5, 7], 0.4)["Group", "particle_number"].tolist() == [25]
    assert any("miss groups at negative" in notice for notice in summary["notices"])
    assert ds.all_data()["Group", "particle_position_z"].tolist() == [7, 7, -7]
    assert np.isnan(ds.all_data()["Group", "particle_velocity"]).all()


def test_a_redshift_does_not_shrink_a_run_that_is_not_cosmological(kith, universe):
    snapshot = gadget_family(universe, "Parameters", KPC, 1e10 * MSUN, 1e5, ComovingIntegrationOn=0, HubbleParam=1.0)
    ds = in_yt(kith.json("fof", *snapshot, "--link-length", 100, "-o", "out/")["output"])
    np.testing.assert_allclose(ds.domain_width.to_value("cm"), BOX * H, rtol=1e-5)


def test_what_yt_would_misread_gets_a_notice(kith, universe):
    def notices(output):
        return [notice for notice in kith.json("fof", "snap_099.hdf5", "-o", output)["notices"] if "yt" in notice]

    arepo(universe)
    assert notices("out/") == notices("groups.0.hdf5") == notices("groups.0.hdf5") == []
    assert "a piece of groups.0.hdf5" in notices("groups.1.hdf5")[0]
    with h5py.File("snap_099.hdf5", "r+") as file:
        file["PartType1/ParticleIDs"][universe.members[0][0]] = 2**53 + 1
    assert "rounds ids" in notices("out/")[0]


def assert_as_in_pynbody(path, snapshot):
    """yt's groups, against the same members as pynbody reads them from the snapshot."""
    ds = in_yt(path)
    for group in (0, ds.parameters["Ngroups_Total"] - 1):
        found, particles = ds.halo("Group", group), in_pynbody(snapshot, path, group)
        np.testing.assert_array_equal(np.sort(found["Group", "member_ids"].d), np.sort(particles["iord"]))
        masses = np.asarray(particles["mass"].in_units("1e40 g"), float) * 1e40  # grams overflow a float32
        assert found.mass.to_value("g") == pytest.approx(masses.sum(), rel=1e-3)
        velocity = np.average(np.asarray(particles["vel"].in_units("km s^-1")), axis=0, weights=masses)
        np.testing.assert_allclose(found.velocity.to_value("km/s"), velocity, atol=0.1)
        box = ds.domain_width.to_value("kpc")
        offsets = np.asarray(particles["pos"].in_units("kpc")) - found.position.to_value("kpc")
        assert np.abs(np.average((offsets + box / 2) % box - box / 2, axis=0, weights=masses)).max() < 1


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("form", ["folder", "file of shards"])
@pytest.mark.parametrize("name", ["gadget4/snapshot_004.hdf5", "arepo/snap_001.hdf5", "swift/snap_0000/snap_0000.hdf5"])
def test_the_samples_in_yt_and_pynbody(kith, data, name, form):
    words, ranks = FORMS[form]
    assert_as_in_pynbody(kith.json("fof", data / name, "--attach", 0, *words, ranks=ranks)["output"], data / name)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_the_tipsy_sample_in_yt_and_pynbody(kith, data):
    yt, pynbody = pytest.importorskip("yt"), pytest.importorskip("pynbody")
    path = kith.json("fof", data / "tipsy/dark.std", "--box", 1, "-o", "out/")["output"]
    snapshot = pynbody.load(data / "tipsy/dark.std")
    halo = snapshot.dm[kith.load(path, "Particles/GroupIndex")[0] == 0]
    assert len(halo) == 4889  # as N-BodyShop's fof finds
    assert yt.load(path).halo("Group", 0).mass.to_value("code_mass") == pytest.approx(float(halo["mass"].sum()), 1e-5)
    (centres,) = kith.load(path, "Group/GroupCM")
    assert len(yt.load(path).box([0.5] * 3, [1] * 3)["Group", "particle_mass"]) == (centres < 0).all(axis=1).sum() > 0
    with pytest.raises(KeyError, match="Unit"):  # the file has no units, so there are no physical values to give
        in_yt(path)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_format_1_opens_with_the_same_recipes(kith, data):
    path = shutil.copyfile(data / "format-1/groups.hdf5", "groups.hdf5")
    assert_as_in_pynbody(path, data / "arepo/snap_001.hdf5")
    kith.run("fof", data / "arepo/snap_001.hdf5", "--min-members", 32, "--overdensity", "200c", "-o", "new.hdf5")
    with h5py.File(path) as old, h5py.File("new.hdf5") as new:
        assert (old.attrs["format_version"], new.attrs["format_version"]) == (1, 2)
        assert set(old["Group"]) - set(new["Group"]) == {"GroupOffsetType"}
        for name in set(old["Group"]) & set(new["Group"]):
            np.testing.assert_allclose(new["Group"][name], old["Group"][name], rtol=1e-12, err_msg=name)
        lengths = new["Group/GroupLenType"][()]
        np.testing.assert_array_equal(np.cumsum(lengths, axis=0) - lengths, old["Group/GroupOffsetType"])
