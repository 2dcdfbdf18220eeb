"""Plain kNN and FoF on one rank have handlers of their own, in api/python/src/xla/plain.cpp."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from .. import _core
from .._staged.calls import POINTS


def is_plain(plan: Any) -> bool:
    is_alone = plan.keeping == "never" and not (plan.is_collective or plan.padded or plan.call.option("tree_order"))
    return is_alone and plan.call.query in ("knn", "fof") and set(plan.inputs) <= {POINTS, "queries"}


@functools.cache
def _target(query: str, version: int) -> str:
    for platform in ("cpu", "CUDA"):
        handler = _core.plain_xla_handler(query, platform == "CUDA", version)
        jax.ffi.register_ffi_target(f"kith_{query}", handler, platform=platform)
    return f"kith_{query}"


def lower(context: Any, operands: Sequence[Any], types: Sequence[Any], plan: Any, version: int) -> Any:
    options = {name: value for name, value in plan.call.options if name != "index_type"} | {"box": plan.box or 0}
    numbers = {name: np.array(value, np.float64, ndmin=1) for name, value in options.items()}
    places = [2 + plan.inputs.index(name) for name in (POINTS, "queries") if name in plan.inputs]
    of_inputs = context.replace(avals_in=[context.avals_in[place] for place in places], avals_out=types)
    call = jax.ffi.ffi_lowering(_target(plan.call.query, version))
    return call(of_inputs, *(operands[place] for place in places), **numbers)
