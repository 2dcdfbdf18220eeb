"""Tests the installed Python package or, if there is none, the one in KITH_BUILD (by default, build/)."""

import importlib.util
import os
import sys

import pytest
from bindings_support import BUILD, converter
from settings import DEVICE

if importlib.util.find_spec("kith") is None:
    sys.path.insert(0, str(BUILD / "python"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if DEVICE == "cpu":
    os.environ.setdefault("JAX_PLATFORMS", "cpu")


@pytest.fixture(params=["numpy", "cupy", "torch", "jax"])
def convert(request):
    """Makes arrays of each library in turn."""
    return converter(request.param)
