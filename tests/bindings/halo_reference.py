"""The properties of one halo in NumPy, as docs/properties.md defines them, and catalogues made on several ranks."""

import dataclasses
from types import SimpleNamespace

import kith
import numpy as np
from scipy.optimize import brentq, minimize_scalar
from settings import DEVICE

BALL = 4 / 3 * np.pi
PARTICLE_FIELDS = {field.name for field in dataclasses.fields(kith.Particles)}


def whole_catalogue(positions, box, shares=(1,), device=DEVICE, **options):
    """The arrays of all ranks, end to end. Each rank gives a part of the particles in proportion to its share."""
    edges = np.cumsum([0, *shares]) / sum(shares)

    def work(comm):
        def mine(values):
            begin, end = (edges[comm.rank : comm.rank + 2] * len(values)).round().astype(int)
            return values[begin:end]

        def dealt(name, value):
            if isinstance(value, kith.Particles):
                return kith.Particles(**{name: dealt(name, each) for name, each in vars(value).items()})
            return mine(value) if name in PARTICLE_FIELDS and value is not None else value

        tree = kith.Tree(mine(positions), box, context=kith.Context(comm, device=device, threads=1))
        return tree.catalogue(**{name: dealt(name, value) for name, value in options.items()})

    return kith.Catalogue.join(kith.ThreadRanks(len(shares)).run(work))


def assert_same_bits(actual, expected):
    for name, value in vars(expected).items():
        if isinstance(value, kith.Subhaloes):
            assert_same_bits(actual.subhaloes, value)
        else:
            assert np.array_equal(getattr(actual, name), value, equal_nan=value is not None), name


def offsets(positions, centre, box):
    direct = positions.astype(float) - centre
    return direct if box is None else direct - box * np.round(direct / box)


def nfw_mass(x):
    return np.log1p(x) - x / (1 + x)


def _solve(rising, target):
    return brentq(lambda c: rising(c) - target, 0.1, 1e4) if rising(0.1) <= target <= rising(1e4) else np.nan


def concentration_of_sphere(radii, masses, radius):
    steps = np.arange(1, 17) / 16
    inside = np.array([masses[radii <= step * radius].sum() for step in steps])
    return _solve(lambda c: np.mean(nfw_mass(c * steps) / nfw_mass(c)), np.mean(inside) / inside[-1])


NFW_PEAK = minimize_scalar(lambda x: -nfw_mass(x) / x, bounds=(1, 3), method="bounded", options={"xatol": 1e-12}).x


@dataclasses.dataclass
class Halo:
    """Particles round a centre. `x` is comoving and from that centre, and `v` is peculiar."""

    x: np.ndarray
    v: np.ndarray
    m: np.ndarray
    types: np.ndarray
    physics: SimpleNamespace

    def __post_init__(self):
        self.a, self.gravity = self.physics.scale_factor, self.physics.gravitational_constant
        self.r = np.linalg.norm(self.x, axis=1)

    def only(self, chosen):
        return Halo(self.x[chosen], self.v[chosen], self.m[chosen], self.types[chosen], self.physics)

    def by_type(self, measure):
        return np.stack([measure(self.only(self.types == kind)) for kind in range(6)], axis=-1)

    def mean(self, values):
        return np.average(values, axis=0, weights=self.m if self.m.any() else None)

    def at_rest(self):
        x = self.a * (self.x - self.mean(self.x))
        return x, self.v - self.mean(self.v) + self.physics.hubble_rate * x

    def spin(self):
        return self.mean(np.cross(*self.at_rest()))

    def dispersion(self):
        return np.sqrt(self.mean((self.at_rest()[1] ** 2).sum(axis=1)) / 3)

    def spin_parameter(self, radius, mass):
        radius_times_velocity = np.sqrt(self.gravity * mass * self.a * radius)
        return np.linalg.norm(self.only(self.r <= radius).spin()) / (np.sqrt(2) * radius_times_velocity)

    def shape(self):
        x = self.at_rest()[0]
        values, vectors = np.linalg.eigh(self.mean(x[:, :, None] * x[:, None, :]))
        axes = np.array([axis * np.sign(axis[np.abs(axis).argmax()]) for axis in vectors.T[::-1]])
        return np.sqrt(values[1::-1] / values[2]), axes

    def mass_within(self, radii):
        return np.array([self.m[self.r <= radius].sum() for radius in radii])

    def mass_curve(self):
        order = np.argsort(self.r)
        r = self.r[order]
        return r, np.cumsum(self.m[order])[np.searchsorted(r, r, side="right") - 1]

    def vmax(self):
        """And its physical radius."""
        r, mass = (values[6:] for values in self.mass_curve())
        peak = np.argmax(mass / r)
        return np.sqrt(self.gravity * mass[peak] / (self.a * r[peak])), self.a * r[peak]

    def half_mass_radius(self):
        if not self.m.any():
            return 0.0
        r, mass = self.only(self.m > 0).mass_curve()
        first = np.argmax(mass >= mass[-1] / 2 * (1 - 1e-12))
        return self.a * (r[first] + r[max(first - 1, 0)]) / 2

    def own_sphere(self, density):
        """Its radius and mass."""
        r, mass = self.mass_curve()
        held = mass[mass >= BALL * density * r**3].max()
        return np.cbrt(held / (BALL * density)), held

    def concentration_of_peak(self, density):
        vmax, radius = self.vmax()
        inside = vmax**2 * radius / self.gravity / (BALL * (radius / self.a) ** 3)
        return _solve(lambda c: c**3 / nfw_mass(c), inside / density * NFW_PEAK**3 / nfw_mass(NFW_PEAK))
