"""One small universe of bound haloes at z = 1, and its snapshot as each code would write it."""

import struct
from types import SimpleNamespace

import h5py
import numpy as np
import runs
from runs import MPC, MSUN, SIDE, A, H

GRAVITY = 6.6738e-8 * 1e10 * MSUN / (MPC * 1e10)
HUBBLE = 100 * np.sqrt(runs.OMEGA_M / A**3 + 1 - runs.OMEGA_M)
SOFTENING = 0.004
DARK, GAS = 2000, 300
DARK_MASS = runs.OMEGA_DARK * runs.CRITICAL * SIDE**3 / DARK
GAS_MASS = 1.0


def universe():
    """In Mpc/h, 1e10 Msun/h and peculiar km/s. Ids are shuffled. The sets of ids say what was built."""
    random = np.random.default_rng(5)

    def ball(count, centre, radius, velocity, speed):
        radii = radius * random.uniform(0.2, 1.6, (count, 1))  # a cusp, and outskirts that reach a neighbour
        return random.normal(centre, radii, (count, 3)) % SIDE, random.normal(velocity, speed, (count, 3))

    parts = [
        ball(600, [5, 5, 5], 0.05, [300, 0, 0], 900),  # a host,
        ball(150, [5.17, 5, 5], 0.015, [300, 1500, 0], 600),  # its satellite,
        ball(200, [0, 12, 19.99], 0.03, [0, -400, 0], 500),  # a halo across two faces of the box,
        ((np.indices((11, 11, 11)).reshape(3, -1).T[: DARK - 950] + 0.2) * SIDE / 11, np.zeros((DARK - 950, 3))),
        ball(200, [5, 5, 5], 0.03, [300, 0, 0], 100),  # and the host's gas, of which half is too hot to be bound.
        (random.uniform(9, 18, (GAS - 200, 3)), np.zeros((GAS - 200, 3))),
    ]
    positions, velocities = (np.concatenate(each) for each in zip(*parts, strict=True))
    ids = random.permutation(DARK + GAS).astype(np.uint64) + 7
    energies = np.where(np.arange(DARK + GAS) < DARK + 100, 5e7, 1e5)
    types = {}
    for kind, rows in ((1, random.permutation(DARK)), (0, DARK + random.permutation(GAS))):
        types[kind] = {"Coordinates": positions[rows], "Velocities": velocities[rows], "ParticleIDs": ids[rows]}
        types[kind]["Masses"] = np.full(len(rows), DARK_MASS if kind == 1 else GAS_MASS)
    types[0]["InternalEnergy"] = energies[rows]
    bounds = {"host": (0, 600), "satellite": (600, 750), "edge": (750, 950)}
    bounds |= {"hot": (DARK, DARK + 100), "cold": (DARK + 100, DARK + 200)}
    return SimpleNamespace(types=types, **{name: set(ids[a:b].tolist()) for name, (a, b) in bounds.items()})


def converted(types, **factors):
    return {
        kind: {name: values * factors[name] if name in factors else values for name, values in fields.items()}
        for kind, fields in types.items()
    }


def header_for(types):
    return {"NumPart_Total": runs.counts_of(types), "NumFilesPerSnapshot": 1, "MassTable": [0.0] * 6}


def gadget4(path, types, **parameters):
    """The physical limit sets the softening of dark matter, and the comoving length that of gas."""
    settings = {"SofteningClassOfPartType0": 1, "SofteningComovingClass1": SOFTENING, "SofteningMaxPhysClass1": 1.0}
    settings |= {
        "SofteningClassOfPartType1": 0,
        "SofteningComovingClass0": 1.0,
        "SofteningMaxPhysClass0": A * SOFTENING,
    }
    settings |= runs.without(runs.AREPO, "Time", "Redshift") | {"ComovingIntegrationOn": 1, "Hubble": 100.0}
    header = header_for(types) | {"Time": A, "Redshift": 1 / A - 1, "BoxSize": SIDE}
    return runs.write(path, converted(types, Velocities=A**-0.5), header, Parameters=settings | parameters)


def arepo(path, types):
    """In kpc/h."""
    settings = {f"SofteningTypeOfPartType{kind}": 2 for kind in range(6)} | runs.UNITS | {"UnitLength_in_cm": runs.KPC}
    settings |= {"SofteningComovingType2": 1000 * SOFTENING, "SofteningMaxPhysType2": 1000 * SOFTENING}
    header = header_for(types) | runs.AREPO | {"BoxSize": 1000 * SIDE, "UnitLength_in_cm": runs.KPC}
    return runs.write(path, converted(types, Velocities=A**-0.5, Coordinates=1000), header, Parameters=settings)


def swift(path, types, own_softenings=False):
    """In Mpc without h, after a run in kpc. Thermal energies are comoving."""
    types = converted(types, Coordinates=1 / H, Masses=1 / H, InternalEnergy=A**2)
    types[0]["InternalEnergies"] = types[0].pop("InternalEnergy")
    scheme = {}
    for kind, fields in zip(("baryon", "DM"), (types[0], types[1]), strict=True):
        if own_softenings:
            fields["Softenings"] = np.full(len(fields["Masses"]), SOFTENING / H)
        else:
            scheme[f"Comoving {kind} softening length (Plummer equivalent)  [internal units]"] = [1000.0]
            limit = 1000 * A * SOFTENING / H
            scheme[f"Maximal physical {kind} softening length (Plummer equivalent) [internal units]"] = [limit]
    header = header_for(types) | {"Code": np.bytes_("SWIFT"), "BoxSize": [SIDE / H] * 3, "Scale-factor": [A]}
    header |= {"Time": [0.006], "Redshift": [1 / A - 1]}
    cosmology = {"Omega_cdm": [runs.OMEGA_DARK], "Omega_b": [runs.OMEGA_B], "Omega_lambda": [0.7], "h": [H]}
    cosmology |= {"Cosmological run": [1], "Omega_m": [runs.OMEGA_M], "Omega_r": [0.0], "w_0": [-1.0], "w_a": [0.0]}
    cosmology |= {"H0 [internal units]": [0.1 * H]}
    units = runs.swift_units() | {"Unit current in cgs (U_I)": [1.0], "Unit temperature in cgs (U_T)": [1.0]}
    groups = {"Cosmology": cosmology, "Units": units, "InternalCodeUnits": runs.swift_units(runs.KPC)}
    return runs.write(path, types, header, GravityScheme=scheme, **groups)


def tipsy(path, types):
    """The box, G and the critical density are 1. Gives the options that say so, and the id of each row."""
    mass = runs.CRITICAL * SIDE**3
    velocity = np.sqrt(GRAVITY * mass / SIDE)
    with open(path, "wb") as file:
        file.write(struct.pack(">d6i", A, DARK + GAS, 3, GAS, DARK, 0, 0))
        for kind, width, softening in ((0, 12, 9), (1, 9, 7)):
            fields = types[kind]
            records = np.zeros((len(fields["Masses"]), width), ">f4")
            records[:, 0] = fields["Masses"] / mass
            records[:, 1:4] = fields["Coordinates"] / SIDE - 0.5
            records[:, 4:7] = fields["Velocities"] / (A * velocity)
            records[:, softening] = 1.4 * SOFTENING / SIDE
            if kind == 0:
                records[:, 8] = fields["InternalEnergy"] * 1e10 * 0.59 * 1.6726e-24 / (1.5 * 1.3807e-16)
            file.write(records.tobytes())
    options = ["--box", 1, "--omega-matter", runs.OMEGA_M, "--omega-baryon", runs.OMEGA_B, "--hubble", H]
    options += ["--unit-length", SIDE * MPC, "--unit-mass", mass * 1e10 * MSUN, "--unit-velocity", velocity * 1e5]
    return options, np.concatenate([types[0]["ParticleIDs"], types[1]["ParticleIDs"]])


def datasets(path):
    """Every dataset of a file, by its path."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update({name: np.asarray(item[()])}) if isinstance(item, h5py.Dataset) else None
        )
    return found


def assert_same_datasets(first, second):
    first, second = datasets(first), datasets(second)
    assert first.keys() == second.keys()
    for name, values in first.items():
        assert (values.dtype, values.shape) == (second[name].dtype, second[name].shape), name
        assert values.tobytes() == second[name].tobytes(), name
