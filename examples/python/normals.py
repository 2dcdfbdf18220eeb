"""The normals of a scanned sphere, from the moments of each point's nearest neighbours. It needs a GPU."""

import kith
import numpy as np

MOMENTS = """
for (int a = 0; a < 3; ++a) {
  term[a] = dx[a];
  for (int b = 0; b < 3; ++b) term[3 + 3 * a + b] = dx[a] * dx[b];
}
"""

scan = np.random.default_rng(0).normal(size=(50_000, 3)).astype(np.float32)
scan /= np.linalg.norm(scan, axis=1, keepdims=True)

k = 16
moments = kith.Tree(scan, device="gpu").sum(MOMENTS, 12, k=k).sums / k
centres, products = moments[:, :3], moments[:, 3:].reshape(-1, 3, 3)
normals = np.linalg.eigh(products - centres[:, :, None] * centres[:, None]).eigenvectors[:, :, 0]
print(f"the worst normal is off by {np.linalg.norm(np.cross(normals, scan), axis=1).max():.4f} radians")
