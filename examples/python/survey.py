"""From a survey's RA, Dec and distances, with randoms, to the Landy-Szalay correlation function.

The catalogue is a mock of Gaussian clumps, drawn out along the line of sight as clusters are in redshift space. Its w_p
is known, and is printed beside the measured one. Put your own galaxies and randoms in place of `mock` and `randoms`.
"""

from typing import Any, NamedTuple

import kith
import numpy as np
from numpy.polynomial import Legendre
from numpy.typing import NDArray

Column = NDArray[np.float64]

RA, DEC, DISTANCE = (150.0, 190.0), (0.0, 30.0), (400.0, 700.0)  # the footprint, in degrees and Mpc/h
CLUMP_DENSITY, CLUMP_MEMBERS, CLUMP_WIDTH, FINGER_LENGTH = 1e-4, 8, 2.0, 5.0


class Catalogue(NamedTuple):
    ra: Column
    dec: Column
    distance: Column  # comoving; astropy's `comoving_distance` gives it from a redshift
    weight: Column

    def positions(self) -> Column:
        """With the observer at the origin."""
        ra, dec = np.radians(self.ra), np.radians(self.dec)
        directions = np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
        return np.asarray(self.distance[:, None] * directions)


def landy_szalay(galaxies: Catalogue, randoms: Catalogue, edges: Column, **second_bins: Any) -> Column:
    """The correlation in the bins of `edges` and of `pi_edges` or `mu_edges`."""

    def share_of_pairs(first: Catalogue, second: Catalogue | None = None) -> Column:
        tree = kith.Tree(first.positions())
        options = {"weights": first.weight, "line_of_sight": "midpoint", **second_bins}
        if second is None:  # Each pair counts once.
            found = tree.pairs(edges, **options)
            all_pairs = (first.weight.sum() ** 2 - (first.weight**2).sum()) / 2
        else:
            found = tree.pairs(edges, second.positions(), other_weights=second.weight, **options)
            all_pairs = first.weight.sum() * second.weight.sum()
        return np.asarray(found.weighted / all_pairs)

    dd, dr, rr = share_of_pairs(galaxies), share_of_pairs(galaxies, randoms), share_of_pairs(randoms)
    return (dd - 2 * dr + rr) / rr


def projected(correlation: Column, pi_edges: Column) -> Column:
    return 2 * correlation @ np.diff(pi_edges)


def multipole(correlation: Column, mu_edges: Column, order: int) -> Column:
    return np.asarray((2 * order + 1) * correlation @ np.diff(Legendre.basis(order).integ()(mu_edges)))


def observe(positions: Column, random: np.random.Generator) -> Catalogue:
    """The points in the footprint. Fewer are seen far away, and their weights make up for that."""
    distance = np.linalg.norm(positions, axis=1)
    ra = np.degrees(np.arctan2(positions[:, 1], positions[:, 0])) % 360
    dec = np.degrees(np.arcsin(positions[:, 2] / distance))
    completeness = DISTANCE[0] / distance
    seen = random.random(len(positions)) < completeness
    for values, (low, high) in ((ra, RA), (dec, DEC), (distance, DISTANCE)):
        seen &= (low < values) & (values < high)
    return Catalogue(ra[seen], dec[seen], distance[seen], 1 / completeness[seen])


def scatter(density: float, random: np.random.Generator) -> Column:
    """Uniformly, through a box that holds the footprint with room to spare."""
    low, high = np.array([-730, -150, -30]), np.array([-270, 380, 380])
    return random.uniform(low, high, (int(density * np.prod(high - low)), 3))


def mock(random: np.random.Generator) -> Catalogue:
    clumps = scatter(CLUMP_DENSITY, random)
    positions = np.repeat(clumps, random.poisson(CLUMP_MEMBERS, len(clumps)), axis=0)
    positions += random.normal(0, CLUMP_WIDTH, positions.shape)
    positions *= 1 + random.normal(0, FINGER_LENGTH, (len(positions), 1)) / np.linalg.norm(positions, axis=1)[:, None]
    return observe(positions, random)


def main() -> None:
    random = np.random.default_rng(0)
    galaxies = mock(random)
    randoms = observe(scatter(10 * CLUMP_DENSITY * CLUMP_MEMBERS, random), random)
    edges, pi_edges, mu_edges = np.linspace(1, 6, 6), np.linspace(0, 30, 16), np.linspace(0, 1, 11)

    w_p = projected(landy_szalay(galaxies, randoms, edges, pi_edges=pi_edges), pi_edges)
    expected = -np.diff(np.exp(-((edges / CLUMP_WIDTH / 2) ** 2))) / (CLUMP_DENSITY * np.pi * np.diff(edges**2))
    by_angle = landy_szalay(galaxies, randoms, edges, mu_edges=mu_edges)
    multipoles = [multipole(by_angle, mu_edges, order) for order in (0, 2)]

    print(f"# {len(galaxies.ra)} galaxies and {len(randoms.ra)} randoms")
    print("#", *(f"{name:>10}" for name in ("low", "high", "w_p", "expected", "monopole", "quadrupole")))
    for row in zip(edges[:-1], edges[1:], w_p, expected, *multipoles):
        print(" ", *(f"{value:10.2f}" for value in row))


if __name__ == "__main__":
    main()
