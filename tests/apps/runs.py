"""Small snapshots in the style of each simulation code, whose right link lengths and densities are known."""

import h5py
import numpy as np

KPC, MPC, MSUN = 3.085678e21, 3.085678e24, 1.989e33
H, OMEGA_M, OMEGA_B = 0.7, 0.3, 0.048
OMEGA_DARK = OMEGA_M - OMEGA_B
CRITICAL = 3 * (1e7 / MPC) ** 2 / (8 * np.pi * 6.6738e-8) * MPC**3 / (1e10 * MSUN)  # today, in 1e10 Msun/h and Mpc/h

# A box of 20 Mpc/h with 16^3 particles of each kind, at z = 1.
SIDE, COUNT, A = 20.0, 16**3, 0.5
LINK = 0.2 * SIDE / 16
GADGET = {"Time": A, "Redshift": 1 / A - 1, "Omega0": OMEGA_M, "OmegaLambda": 0.7, "HubbleParam": H, "BoxSize": SIDE}
UNITS = {"UnitLength_in_cm": MPC, "UnitMass_in_g": 1e10 * MSUN, "UnitVelocity_in_cm_per_s": 1e5}
AREPO = GADGET | UNITS | {"OmegaBaryon": OMEGA_B}


def swift_units(length=MPC, mass=1e10 * MSUN):
    names = ("Unit length in cgs (U_L)", "Unit mass in cgs (U_M)", "Unit time in cgs (U_t)")
    return dict(zip(names, ([length], [mass], [length / 1e5]), strict=True))


def matter(omega, side=SIDE, count=COUNT, length=1.0, mass=1.0):
    """Particles that fill a cube of `side` Mpc/h with the density `omega`. `length` and `mass` scale what is stored."""
    positions = np.random.default_rng(count + int(1000 * omega)).uniform(0, side, (count, 3))
    return {"Coordinates": positions * length, "Masses": np.full(count, omega * CRITICAL * side**3 / count * mass)}


def halo(omega, count=500, length=1.0, mass=1.0):
    """Some of the particles of `matter(omega)`, gathered in one place."""
    some = {name: values[:count] for name, values in matter(omega, length=length, mass=mass).items()}
    return some | {"Coordinates": some["Coordinates"] / 10 + 9 * length}


def without(attributes, *names):
    return {name: value for name, value in attributes.items() if name not in names}


def counts_of(types):
    return [len(types[kind]["Coordinates"]) if kind in types else 0 for kind in range(6)]


def write(path, types, header, **objects):
    """`objects` gives attributes to other groups, or to the datasets of that name in every type."""
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update({"NumPart_ThisFile": counts_of(types)} | header)
        for kind, fields in types.items():
            for name, values in fields.items():
                file.create_dataset(f"PartType{kind}/{name}", data=values).attrs.update(objects.get(name, {}))
        for name in objects.keys() - {"Coordinates", "Masses", "Velocities"}:
            file.create_group(name).attrs.update(objects[name])
    return path


def run(kith, command, *words, ranks=1):
    """The JSON summary and the output's parameters, which must hold the same notices."""
    summary = kith.json(command, *words, "-o", "out.hdf5", ranks=ranks)
    with h5py.File(kith.folder / "out.hdf5") as file:
        parameters = dict(file["Parameters"].attrs)
    recorded = parameters.get("notices", "")
    recorded = (recorded.decode() if isinstance(recorded, bytes) else recorded).splitlines()
    assert recorded == [notice for notice in summary["notices"] if "MPI" not in notice]
    return parameters | summary | {"notices": recorded}


def assert_notices(result, *flags):
    """There is one notice for each flag, which names it, and no other."""
    assert len(result["notices"]) == len(flags), result["notices"]
    for notice, flag in zip(result["notices"], flags, strict=True):
        assert flag in notice
