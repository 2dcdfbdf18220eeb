"""Any query as one JAX primitive, which becomes an XLA custom call. api/python/src/xla runs it."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.extend
import numpy as np
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import ad, batching, mlir

from .. import _core
from .._kinds import Array
from .._staged.calls import Call
from .._staged.forms import Form, padding_of

KEEPING = ("never", "for_more", "last_use")
"""What becomes of a call's tree, as in api/python/src/xla/station.hpp."""


class Plan(NamedTuple):
    """All that is constant in a call. Its operands are the live counts, the place, and then the inputs."""

    call: Call
    inputs: tuple[str, ...]
    results: tuple[tuple[str, Form], ...]
    box: tuple[float, ...]
    keeping: str
    padded: bool
    narrow: bool
    """Whether JAX has no 64-bit types."""
    shards: int
    """That search together, or 0 without an axis name."""
    comm: int
    """The Fortran handle of an MPI communicator, or -1."""

    @property
    def is_collective(self) -> bool:
        return self.shards > 1 or self.comm >= 0

    def __repr__(self) -> str:
        return f"{self.call.query}({', '.join(f'{name}={value}' for name, value in self.call.options)})"


def run(plan: Plan, *operands: Array) -> Sequence[Array]:
    results: Sequence[Array] = _query.bind(*operands, plan=plan)
    return results


@functools.lru_cache(maxsize=256)
def _compiled(plan: Plan) -> Any:
    return jax.jit(functools.partial(run, plan))


def _run_now(*operands: Array, plan: Plan) -> Any:
    with jax.disable_jit(False):
        return _compiled(plan)(*operands)


def _types(counts: Any, plan: Plan, narrow: bool) -> list[Any]:
    """They derive from that of the counts, which varies over the same axes of a mesh as the inputs."""
    return [
        counts.update(shape=form[:2], dtype=np.dtype(form.dtype.replace("64", "32") if narrow else form.dtype))
        for _, form in plan.results
    ]


def _evaluate_abstractly(counts: Any, *others: Any, plan: Plan) -> tuple[list[Any], set[Any]]:
    effects = set()
    if plan.is_collective:
        from .ordering import EFFECT

        effects.add(EFFECT)
    return _types(counts, plan, plan.narrow), effects


@functools.cache
def _minor_version() -> int:
    """A handler must declare a version that this XLA accepts, and minor versions only add to the interface."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text()
    version = dict(re.findall(r"#define XLA_FFI_API_(MAJOR|MINOR) (\d+)", header))
    if version.get("MAJOR") != "0":
        raise RuntimeError(
            f"Kith {_core.version} does not know the foreign function interface of JAX {jax.__version__}"
        )
    return int(version["MINOR"])


@functools.cache
def _target(query: str) -> str:
    """One handler serves all queries. Each has a name of its own, for profiles to show."""
    name = f"kith_query_{query}"
    for platform in ("cpu", "CUDA"):
        jax.ffi.register_ffi_target(name, _core.xla_handler(platform == "CUDA", _minor_version()), platform=platform)
    return name


def _attributes(plan: Plan) -> dict[str, Any]:
    """Texts, and arrays of int64 or float64."""
    values = {
        "query": plan.call.query,
        **{f"option.{name}": value for name, value in plan.call.options},
        "inputs": " ".join(plan.inputs),
        "results": " ".join(name for name, _ in plan.results),
        "fills": [padding_of(name) for name, _ in plan.results],
        "box": plan.box or 0.0,
        "keeping": KEEPING.index(plan.keeping),
        **{name: getattr(plan, name) for name in ("padded", "narrow", "shards", "comm")},
    }

    def encoded(value: Any) -> Any:
        numbers = np.array(value, ndmin=1)
        return numbers if numbers.dtype.kind == "f" else numbers.astype(np.int64)

    return {name: value if isinstance(value, str) else encoded(value) for name, value in values.items()}


def _lower(context: Any, *operands: Any, plan: Plan) -> list[Any]:
    wide = _types(context.avals_in[0], plan, narrow=False)
    call = functools.partial(jax.ffi.ffi_lowering(_target(plan.call.query)), **_attributes(plan))
    if plan.is_collective:
        from .ordering import lower_in_order

        if not plan.shards and getattr(context.module_context.axis_context, "num_devices", 1) > 1:
            raise ValueError("a traced call with comm runs on one device of each process, or else needs axis_name")
        results = lower_in_order(call, context, operands, wide)
    else:
        results = call(context.replace(avals_out=wide), *operands)
    return [
        value
        if found.dtype == wanted.dtype
        else stablehlo.convert(ir.RankedTensorType.get(wanted.shape, mlir.dtype_to_ir_type(wanted.dtype)), value)
        for value, found, wanted in zip(results, wide, context.avals_out, strict=True)
    ]


def _batch(operands: Sequence[Array], axes: Sequence[int | None], *, plan: Plan) -> tuple[Sequence[Array], list[int]]:
    def run_one(mapped: dict[int, Array]) -> Sequence[Array]:
        return run(plan, *(mapped.get(place, operand) for place, operand in enumerate(operands)))

    stacks = {
        place: jax.numpy.moveaxis(operands[place], axis, 0) for place, axis in enumerate(axes) if axis is not None
    }
    return jax.lax.map(run_one, stacks), [0] * len(plan.results)


def _refuse_derivative(operands: Any, changes: Any, *, plan: Plan) -> None:
    raise TypeError("densities, and searches over several ranks, have first derivatives only")


_query = jax.extend.core.Primitive("kith")
_query.multiple_results = True
_query.def_impl(_run_now)
_query.def_effectful_abstract_eval(_evaluate_abstractly)
mlir.register_lowering(_query, _lower)
batching.primitive_batchers[_query] = _batch
ad.primitive_jvps[_query] = _refuse_derivative
