"""Makes a glass: moves points until their SPH density is the same everywhere."""

import kith
import torch


def unevenness(points: torch.Tensor) -> torch.Tensor:
    densities = kith.density(points, 32, box=1.0).densities
    return densities.var() / len(points) ** 2


points = torch.rand(1000, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
before = unevenness(points).item()
optimiser = torch.optim.Adam([points], lr=0.003)
for _ in range(30):
    optimiser.zero_grad()
    unevenness(points).backward()
    optimiser.step()
print(f"the variance fell from {before:.5f} to {unevenness(points).item():.5f}")
