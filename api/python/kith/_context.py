"""Contexts: the caller's own, and the default ones that calls share."""

import functools
import sys
import threading
import weakref
from types import TracebackType
from typing import Any, Literal, TypeAlias

from . import _core, _inputs

Comm: TypeAlias = Any
"""An mpi4py intracommunicator."""

Device: TypeAlias = Literal["auto", "cpu", "gpu"]

_DEVICES = ("auto", "cpu", "gpu")
_LEGACY_STREAM = 1  # DLPack's name for the stream that CUDA calls 0.

_all_contexts: "weakref.WeakSet[Context]" = weakref.WeakSet()
_all_contexts_lock = threading.Lock()
_of_thread = threading.local()


class Context:
    """The ranks, device and memory that trees work with. Calls that are given none share a default one.

    Making a context is collective. Calls on one context take turns; those on separate ones run at once.

    Args:
        comm: An mpi4py communicator, which is duplicated. By default, this process alone.
        device: Where to compute. "auto" follows arrays that are on a GPU, and takes large host arrays to one.
        gpu: The CUDA device for host arrays. By default the current one or, with `comm`, one by node-local rank.
        stream: A CuPy or PyTorch stream, or a handle, that outlives the results. By default, the legacy default stream.
        threads: By default, OMP_NUM_THREADS or this rank's share of the cores.
        memory_limit: Bytes that Kith may hold on the device that it computes on.
        timeout: Seconds to wait for an NCCL exchange. By default KITH_TIMEOUT, or 600.
    """

    def __init__(
        self,
        comm: Comm | None = None,
        *,
        device: Device = "auto",
        gpu: int | None = None,
        stream: Any = None,
        threads: int | None = None,
        memory_limit: int | None = None,
        timeout: float | None = None,
    ) -> None:
        handle = _inputs.integer(getattr(stream, "ptr", getattr(stream, "cuda_stream", stream or 0)), "stream")
        limit = _inputs.integer(memory_limit or 0, "memory_limit")
        if limit < 0:
            raise ValueError(f"memory_limit is {limit}, but it must be positive")
        self._core = _core.Context(
            comm=None if comm is None else _checked(comm).py2f(),
            device=_inputs.choice(device, _DEVICES, "device"),
            gpu=-1 if gpu is None else _inputs.integer(gpu, "gpu"),
            stream=handle,
            threads=_inputs.integer(threads or 0, "threads"),
            memory_limit=limit,
            timeout=_inputs.real(timeout or 0, "timeout"),
        )
        self._stream = handle or _LEGACY_STREAM
        self._stream_owner = stream
        self._turn = _Turn(self._core)
        with _all_contexts_lock:
            _all_contexts.add(self)

    def statistics(self, reset: bool = False) -> dict[str, Any]:
        """This rank's seconds by phase, peak memory and traffic, since the context was made or last `reset`."""
        with self._turn.lock:
            counted = self._core.statistics()
            if reset:
                self._core.reset_statistics()
        return counted

    def release_memory(self) -> None:
        """Gives cached memory back to the system. Trees and results keep theirs."""
        with self._turn.lock:
            self._core.release_memory()


class _Turn:
    """Surrounds a collective call and the reading of its arguments. If that fails on one rank, all ranks raise."""

    def __init__(self, core: _core.Context) -> None:
        self._core = core
        self.lock = threading.RLock()

    def __enter__(self) -> None:
        self.lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if isinstance(error, Exception) and self._core.ranks > 1 and not hasattr(error, "_on_all_ranks"):
                self._core.fail(str(error))
        finally:
            self.lock.release()


def build_info() -> dict[str, str]:
    """This build's version, cuda, gpu_architectures, mpi and cpu_vectors. What it lacks is an empty string."""
    return _core.build_info()


def release_memory() -> None:
    """Gives the memory that every context has cached back to the system. Trees and results keep theirs."""
    with _all_contexts_lock:
        contexts = list(_all_contexts)
    for context in contexts:
        context.release_memory()
    _core.release_xla_memory()


def _checked(comm: Comm) -> Comm:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {comm!r}")
    _require_same_mpi()
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("comm was given, but MPI is not running")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise ValueError("comm is null, or an intercommunicator")
    return comm


@functools.cache
def _require_same_mpi() -> None:
    ours, theirs = build_info()["mpi"], sys.modules["mpi4py.MPI"].Get_library_version()
    if not ours:
        raise RuntimeError(
            "this Kith was built without MPI; to use comm, install it from source with mpicc on PATH and the option "
            "-Ccmake.define.KITH_MPI=ON"
        )
    if not theirs.startswith(ours):
        raise RuntimeError(f"Kith uses {ours} but mpi4py uses {theirs.splitlines()[0]}; build both with one MPI")


@functools.cache
def _attribute_key() -> int:
    return int(sys.modules["mpi4py.MPI"].Comm.Create_keyval())


def _defaults_of(comm: Comm) -> dict[str, Context]:
    """Kept in an attribute of the communicator, so that they go when it is freed."""
    defaults: dict[str, Context] | None = comm.Get_attr(_attribute_key())
    if defaults is None:
        defaults = {}
        comm.Set_attr(_attribute_key(), defaults)
    return defaults


def context_for(comm: Comm | None, device: Device, context: Context | None) -> Context:
    """The given context, or else the default one of this communicator or, without one, of this thread."""
    if context is not None:
        if comm is not None or device != "auto":
            raise ValueError("a context already has its comm and device; pass either it or them")
        return context
    defaults: dict[str, Context] = vars(_of_thread) if comm is None else _defaults_of(_checked(comm))
    if device not in defaults:
        defaults[device] = Context(comm, device=device)
    return defaults[device]
