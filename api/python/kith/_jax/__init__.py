"""The parts of Kith that import JAX. They are loaded only once JAX is."""

from . import pytrees  # noqa: F401
