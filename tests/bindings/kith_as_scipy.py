"""A plugin for pytest that puts Kith's trees in the place of SciPy's, before SciPy's tests import them."""

import kith.scipy
import scipy.spatial
from settings import DEVICE

kith.scipy.KDTree.__init__.__kwdefaults__["device"] = DEVICE
scipy.spatial.KDTree, scipy.spatial.cKDTree = kith.scipy.KDTree, kith.scipy.cKDTree
