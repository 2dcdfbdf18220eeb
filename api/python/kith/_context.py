"""Contexts: the caller's own, and the default ones that calls share."""

import os
import threading
import weakref
from typing import Any, Literal, TypeAlias

from . import _core, _inputs
from ._turns import Comm, CommState, TakesTurns, Turn, collective

Device: TypeAlias = Literal["auto", "cpu", "gpu"]

_DEVICES = ("auto", "cpu", "gpu")
_LEGACY_STREAM = 1  # DLPack's name for the stream that CUDA calls 0.

_all_contexts: "weakref.WeakSet[Context]" = weakref.WeakSet()
_all_contexts_lock = threading.Lock()
_of_thread = threading.local()


class Context(TakesTurns):
    """The ranks, device and memory that trees work with. Calls that are given none share a default one.

    Making a context is collective. Calls on one context take turns; those on separate ones run at once.

    Args:
        comm: An mpi4py communicator, which is duplicated, or one of `ThreadRanks`. By default, this process alone.
        device: Where to compute. "auto" follows arrays that are on a GPU, and takes large host arrays to one.
        gpu: The CUDA device for host arrays. By default the current one or, with `comm`, one by node-local rank.
        stream: A CuPy or PyTorch stream, or a handle, that outlives the results. By default, the legacy default stream.
        threads: By default, OMP_NUM_THREADS or this rank's share of the cores.
        memory_limit: Bytes that Kith may hold on the device that it computes on.
        timeout: Seconds to wait for other ranks. By default KITH_TIMEOUT, or else 600 in NCCL and no limit elsewhere.
    """

    @collective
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
        options = _core.ContextOptions(
            device=_inputs.choice(device, _DEVICES, "device"),
            gpu=-1 if gpu is None else _inputs.integer(gpu, "gpu"),
            stream=handle,
            threads=_inputs.integer(threads or 0, "threads"),
            memory_limit=limit,
            timeout=_inputs.real(timeout or 0, "timeout"),
        )
        if comm is None:
            self._turn = Turn(_core.Context(_core.Comm(), options))
        else:
            self._turn = CommState.of(comm).new_context(options, device)
        self._core = self._turn.core
        self._stream = handle or _LEGACY_STREAM
        self._stream_owner = stream
        with _all_contexts_lock:
            _all_contexts.add(self)

    def statistics(self, reset: bool = False) -> dict[str, Any]:
        """This rank's seconds by phase, peak memory, traffic and waits, since the context was made or last `reset`."""
        with self._turn.lock:
            counted = self._core.statistics()
            if reset:
                self._core.reset_statistics()
        return counted

    def release_memory(self) -> None:
        """Gives cached memory back to the system. Trees and results keep theirs."""
        with self._turn.lock:
            self._core.release_memory()


def build_info() -> dict[str, str]:
    """This build's version, cuda, gpu_architectures, mpi and cpu_vectors. What it lacks is an empty string."""
    return _core.build_info()


def release_memory() -> None:
    """Gives the memory that every context has cached back to the system. Trees and results keep theirs."""
    with _all_contexts_lock:
        contexts = [context for context in _all_contexts if not context._turn.unusable]
    for context in contexts:
        context.release_memory()
    _core.release_xla_memory()


def context_for(comm: Comm | None, device: Device, context: Context | None) -> Context:
    """The given context, or else the default one of this communicator or, without one, of this thread."""
    if context is not None:
        if not isinstance(context, Context):
            raise TypeError(f"context must be a kith.Context, not {context!r}")
        if comm is not None or device != "auto":
            raise ValueError("a context already has its comm and device; pass either it or them")
        return context
    _inputs.choice(device, _DEVICES, "device")
    defaults: dict[str, Context] = vars(_of_thread) if comm is None else CommState.of(comm).default_contexts
    if device not in defaults or (comm is None and defaults[device]._turn.unusable):
        defaults[device] = Context(comm, device=device)
        if comm is not None:  # That is where a call that is given `comm` starts.
            defaults[device]._turn.place = CommState.of(comm).turn.core
    return defaults[device]


def _after_fork() -> None:
    global _all_contexts_lock
    _all_contexts_lock = threading.Lock()
    for context in _all_contexts:
        context._turn.after_fork()


os.register_at_fork(before=_core.dismiss_threads, after_in_child=_after_fork)
