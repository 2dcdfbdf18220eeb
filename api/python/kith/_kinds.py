"""What differs between NumPy, CuPy, PyTorch and JAX arrays. A library is imported only once its array is met."""

import functools
import importlib
import math
import sys
from typing import Any, TypeAlias

import numpy as np

from . import _core

Array: TypeAlias = Any
"""A NumPy, CuPy, PyTorch or JAX array or, as input, anything that NumPy can make an array of."""

Shape: TypeAlias = tuple[int, ...]

_DLPACK_CUDA = (2, 13)  # device and managed memory


@functools.lru_cache
def name_of(dtype: Any) -> str:
    """Of a NumPy type. NumPy works it out anew each time, which a small query would notice."""
    return str(np.dtype(dtype).name)


class Kind:
    """An array library and a device. This base is NumPy."""

    gpu: int | None = None

    def dtype(self, array: Array) -> str:
        return name_of(array.dtype)

    def exact_dtype(self, array: Array) -> Any:
        """With its byte order and members, as `view` and `empty` take it."""
        return array.dtype

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def view(self, table: Array, dtype: Any) -> Array:
        """The same bits as another type. The columns must be adjacent."""
        return table.view(dtype)

    def with_adjacent_columns(self, array: Array) -> Array:
        return array if array.strides[1] == array.itemsize else array.copy(order="C")

    def export(self, array: Array, stream: int) -> object:
        """Something that `_core` can read through DLPack, once the work queued on `stream` so far is done."""
        if array.dtype.isnative and array.flags.aligned and all(step % array.itemsize == 0 for step in array.strides):
            return array
        return array.astype(array.dtype.name, order="C")

    def wrap(self, result: _core.Array, shape: Shape, fits_int32: bool = False) -> Array:
        """The result as an array of this kind, which shares its memory."""
        if math.prod(shape) == 0:  # Libraries differ on null pointers.
            return self.empty(shape, result.dtype)
        return self._share(result, shape, fits_int32)

    def column(self, result: _core.Array, fits_int32: bool = False) -> Array:
        return self.wrap(result, (result.rows,), fits_int32)

    def table(self, result: _core.Array) -> Array:
        return self.wrap(result, (result.rows, result.columns))

    def small_column(self, result: _core.Array) -> Array:
        """A result that is in host memory wherever the tree is. It stays there."""
        return NUMPY.column(result)

    def number(self, result: _core.Array) -> Any:
        return NUMPY.column(result).item()

    def index_dtype(self) -> str:
        return "int64"

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return np.empty(shape, dtype)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def _share(self, result: _core.Array, shape: Shape, fits_int32: bool) -> Array:
        return np.asarray(result.share(shape, 0)).view(result.dtype)


class _CuPy(Kind):
    def __init__(self, array: Array) -> None:
        self._cupy = sys.modules["cupy"]
        self._device = array.device
        self.gpu = array.device.id

    def cast(self, array: Array, dtype: str) -> Array:
        with self._device:
            return array.astype(dtype)

    def with_adjacent_columns(self, array: Array) -> Array:
        with self._device:
            return super().with_adjacent_columns(array)

    def export(self, array: Array, stream: int) -> object:
        with self._device:
            return array.__dlpack__(stream=stream)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        with self._device:
            return self._cupy.empty(shape, dtype)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def _share(self, result: _core.Array, shape: Shape, fits_int32: bool) -> Array:
        with self._device:
            return self._cupy.from_dlpack(result.share(shape, self._device.id))


class _Torch(Kind):
    def __init__(self, array: Array) -> None:
        self._torch = sys.modules["torch"]
        self._device = array.device
        self.gpu = array.device.index if array.is_cuda else None

    def dtype(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def exact_dtype(self, array: Array) -> Any:
        return self.dtype(array)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self._torch, dtype))

    def view(self, table: Array, dtype: Any) -> Array:
        return table.resolve_conj().view(getattr(self._torch, str(dtype)))

    def with_adjacent_columns(self, array: Array) -> Array:
        return array if array.stride(1) == 1 else array.contiguous()

    def export(self, array: Array, stream: int) -> object:
        if self.gpu is None:
            return array.__dlpack__()
        with self._torch.cuda.device(self.gpu):
            return array.__dlpack__(stream=stream)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, str(dtype)), device=self._device)

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy()

    def _share(self, result: _core.Array, shape: Shape, fits_int32: bool) -> Array:
        # From a capsule, PyTorch orders no streams; results are complete, so none need be.
        return self._torch.from_dlpack(result.share(shape, self.gpu or 0).__dlpack__())


class _Jax(Kind):
    def __init__(self, array: Array) -> None:
        load_jax_support()
        self._jax = sys.modules["jax"]
        self._x64 = self._jax.config.jax_enable_x64
        if len(array.devices()) > 1:
            raise ValueError("a JAX array is spread over several devices; call Kith under shard_map, with axis_name")
        (self._device,) = array.devices()
        self.gpu = None if self._device.platform == "cpu" else self._device.local_hardware_id

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(self._jax.dtypes.canonicalize_dtype(dtype))

    def view(self, table: Array, dtype: Any) -> Array:
        # JAX's own view does arithmetic on complex numbers, which changes infinities, NaNs and negative zeros.
        if table.dtype.kind == "c":
            table = self._jax.numpy.stack([table.real, table.imag], axis=-1).reshape(len(table), -1)
        if np.dtype(dtype).kind != "c":
            return table.view(dtype)
        parts = table.view(np.finfo(dtype).dtype)
        return self._jax.lax.complex(parts[:, ::2], parts[:, 1::2])

    def with_adjacent_columns(self, array: Array) -> Array:
        return array

    def export(self, array: Array, stream: int) -> object:
        return array.__dlpack__(stream=None if self.gpu is None else stream)

    def index_dtype(self) -> str:
        return "int64" if self._x64 else "int32"

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return self._jax.device_put(np.empty(shape, self._jax.dtypes.canonicalize_dtype(dtype)), self._device)

    def _share(self, result: _core.Array, shape: Shape, fits_int32: bool) -> Array:
        if result.dtype != "int64" or self._x64:
            return self._jax.dlpack.from_dlpack(result.share(shape, self.gpu or 0))
        from ._jax.integers import narrow

        # JAX would drop the high halves without a word.
        values, fit = narrow(self._jax.dlpack.from_dlpack(result.share_words(self.gpu or 0)), shape)
        if not (fits_int32 or fit):
            raise OverflowError("a result needs 64-bit integers; call jax.config.update('jax_enable_x64', True)")
        return values


NUMPY = Kind()


def is_traced(value: object) -> bool:
    """Whether this is a placeholder inside jax.jit, jax.grad or the like."""
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(value, jax.core.Tracer)


def load_jax_support() -> None:
    """Makes Kith's classes pytrees, which they must be before JAX meets them."""
    importlib.import_module("._jax", __package__)


def is_jax(value: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(value, jax.Array)


def adopt(value: Array) -> tuple[Kind, Array]:
    """The value's kind, and the value as an array of that kind."""
    if type(value) is np.ndarray:
        return NUMPY, value
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return _CuPy(value), value
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _Torch(value), value.detach().resolve_neg()
    if is_traced(value):
        raise TypeError("this call cannot be traced by JAX: only the queries of a tree that is made of JAX arrays can")
    if is_jax(value):
        return _Jax(value), value
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(value):
        raise ValueError("an array has masked entries; leave out or fill those rows first")
    has_dlpack = hasattr(value, "__dlpack_device__")
    if hasattr(value, "__cuda_array_interface__") or (has_dlpack and value.__dlpack_device__()[0] in _DLPACK_CUDA):
        cupy = importlib.import_module("cupy")
        return adopt(cupy.from_dlpack(value) if has_dlpack else cupy.asarray(value))
    return NUMPY, np.from_dlpack(value) if has_dlpack and not hasattr(value, "__array__") else np.asarray(value)


def on_host(value: Array) -> np.ndarray:
    """The value as a NumPy array, which may share its memory."""
    kind, array = adopt(value)
    return np.asarray(kind.to_numpy(array))
