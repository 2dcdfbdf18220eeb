"""Calls take turns on a context, and whatever one rank raises during its turn is raised on all.

On several ranks, a call adds one collective to those of the C++ library: the *meeting*, at which the ranks compare what
only Python can see. A rank that fails tells the others on the communicator where they will next wait for it.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeAlias, TypeVar

from . import _core, _mix_ups
from ._staged.twin import Twin, hidden_from_torch, needs_jax, torch_is_compiling

Comm: TypeAlias = Any
"""An mpi4py intracommunicator, or an item of a `ThreadRanks`."""

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@dataclass
class _Call:
    """The outermost call that a thread is making on several ranks."""

    name: str
    listener: _core.Context | None
    """Where the other ranks will next wait for this one. None once the C++ library has taken over for good."""


class _OfThread(threading.local):
    call: _Call | None = None


_of_thread = _OfThread()


class Turn:
    """Surrounds a whole collective call, from the reading of its arguments to the shaping of its results."""

    def __init__(
        self,
        core: _core.Context,
        name: str = "",
        interrupted: threading.Event | None = None,
    ) -> None:
        """`interrupted` is given if the ranks are threads."""
        self.core = core
        self.unusable = ""
        """Why no call can be made, if none can."""
        self.place = core
        """Where the ranks meet. Only those that meet in the same place can tell that they use different contexts."""
        self._name, self._interrupted = name, interrupted
        self._timeout = core.timeout
        self._lock = threading.RLock()

    @property
    def lock(self) -> "threading.RLock":
        if self.unusable:
            raise RuntimeError(self.unusable)
        return self._lock

    def of(self, call: str) -> contextlib.AbstractContextManager[object]:
        if self._interrupted and self._interrupted.is_set():
            raise KeyboardInterrupt
        return self.lock if self.core.ranks == 1 or _of_thread.call else self._on_ranks(call)

    @contextlib.contextmanager
    def _on_ranks(self, name: str) -> Iterator[None]:
        call = _Call(name, self.place)
        with self.lock:
            try:
                self.place.timeout = self._timeout  # The meeting is where a rank waits for one that has stopped.
                _of_thread.call = call
                yield
            except BaseException as error:
                _share(error, call.listener)
                raise
            else:
                if call.listener:
                    call.listener.agree()
            finally:
                _of_thread.call = None

    def meet(self, details: str = "", maxima: Sequence[int] = ()) -> Sequence[int]:
        """Raises unless all ranks make this call, with these details. Gives the largest of each of their `maxima`."""
        call = _of_thread.call
        if self.core.ranks == 1 or call is None or call.listener is None:
            return maxima
        if call.listener is self.core and not (details or maxima):
            return maxima  # All ranks are known to use this context, and the C++ library compares the rest.
        settings = call.name + details + self._name
        place, call.listener = call.listener, self.core
        return place.require_same(settings, maxima)

    def hand_over(self) -> None:
        """Says that all that is left of the call runs in the C++ library, which shares its failures by itself."""
        if self.core.ranks > 1 and _of_thread.call:
            _of_thread.call.listener = None

    def agree(
        self, votes: dict[str, int | None], details: str = "", maxima: Sequence[int] = ()
    ) -> tuple[dict[str, int | None], Sequence[int]]:
        """As `meet`, and gives for each subject the number below 2^32 that all ranks give that do not give None."""
        if self.core.ranks == 1:
            return votes, maxima
        bounds = [(-1, -(2**32)) if vote is None else (vote, -vote) for vote in votes.values()]
        extremes = iter(self.meet(details, [*(bound for pair in bounds for bound in pair), *maxima]))
        agreed: dict[str, int | None] = {}
        for subject in votes:
            highest, lowest = next(extremes), -next(extremes)
            if highest > lowest:
                raise ValueError(f"ranks disagree on {subject}")
            agreed[subject] = None if highest < 0 else highest
        return agreed, list(extremes)

    def after_fork(self) -> None:
        """The child has only the thread that forked, and is no rank."""
        if self.core.ranks > 1:
            self.unusable = "a tree or context on several ranks cannot be used in a forked process"
        elif self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self.unusable = "another thread was using this tree or context when the process forked; make a new one"


def _share(error: BaseException, listener: _core.Context | None) -> None:
    if listener is None or hasattr(error, "_on_all_ranks"):
        return
    try:
        listener.fail(str(error) or repr(error))
    except ValueError:
        if isinstance(error, Exception):
            raise
        vars(error)["_on_all_ranks"] = True  # Ctrl-C and sys.exit stay what they are on their own rank.


class TakesTurns:
    _turn: Turn
    _twin: Twin | None = None

    @property
    def _is_traced(self) -> bool:
        """Whether there is nothing but the twin, and so no turn to take."""
        return self._twin is not None and self._twin.is_traced and "_turn" not in vars(self)


def collective(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Makes the whole call in the turn of its tree, context or communicator.

    Then even a rank whose arguments do not fit the signature cannot leave the others waiting. Tracing takes no turn,
    since one rank may trace a program again while the others do not.
    """
    check = _mix_ups.check_for(function)

    def in_turn(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        turn = _turn_among((*args, *kwargs.values()))
        with turn.of(function.__qualname__) if turn else contextlib.nullcontext():
            check(args, kwargs)
            return function(*args, **kwargs)

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if torch_is_compiling():
            from ._torch import compiled

            result: _Result = compiled.call(function, in_turn, args, kwargs)
            return result
        return hidden_from_torch(in_turn, args, kwargs)

    return call


def _turn_among(arguments: tuple[object, ...]) -> Turn | None:
    if needs_jax(arguments):
        return None
    for argument in arguments:
        if isinstance(argument, TakesTurns):
            if argument._is_traced:
                return None
            if hasattr(argument, "_turn"):  # It has none while it is being made.
                return argument._turn
    mpi = sys.modules.get("mpi4py.MPI")
    for argument in arguments:
        if isinstance(argument, ThreadRank) or (mpi and isinstance(argument, mpi.Comm)):
            return CommState.of(argument).turn
    return None


@dataclass(eq=False)
class ThreadRank:
    """One of the ranks of a `ThreadRanks`. Pass it as `comm`, in the thread that is this rank."""

    rank: int
    """Which of the ranks this is, from 0."""
    size: int
    """The number of ranks."""
    _comm: _core.Comm = field(repr=False)
    _interrupted: threading.Event = field(repr=False)
    """Shared by all ranks. It brings them Ctrl-C, which Python raises only in the main thread."""
    _state: "CommState | None" = field(default=None, repr=False)


class CommState:
    """What the calls on one communicator share. It is kept in an attribute of that, so it goes when that is freed."""

    def __init__(self, core: _core.Comm, interrupted: threading.Event | None = None, handle: int = -1) -> None:
        self._core, self._interrupted, self._handle = core, interrupted, handle
        self.turn = Turn(_core.Context(core, _core.ContextOptions.for_control()), interrupted=interrupted)
        """Where ranks compare their choices and share their errors, until they have a context in common."""
        self.default_contexts: dict[str, Any] = {}
        self._contexts_made = 0

    @functools.cached_property
    def for_compiled_calls(self) -> int:
        """The Fortran handle of a duplicate, for XLA's threads. It is never freed, since programs may outlive this."""
        return int(sys.modules["mpi4py.MPI"].Intracomm.f2py(self._handle).Dup().py2f())

    def new_context(self, options: _core.ContextOptions, device: str) -> Turn:
        """The turn of a new context on this communicator."""
        self.turn.meet(f", with a new context for device={device}")  # All duplicate the communicator, or none does.
        core = _core.Context(self._core, options)
        self._contexts_made += 1
        turn = Turn(core, f" in context {self._contexts_made} (device={device})", self._interrupted)
        if self._interrupted:  # An MPI rank may have several threads, which use their own contexts in any order.
            turn.place = self.turn.core
        return turn

    @staticmethod
    def of(comm: Comm) -> "CommState":
        if isinstance(comm, ThreadRank):
            comm._state = comm._state or CommState(comm._comm, comm._interrupted)
            return comm._state
        state: CommState | None = _checked(comm).Get_attr(_attribute_key())
        if state is None:
            state = CommState(_core.Comm.from_fortran(comm.py2f()), handle=comm.py2f())
            comm.Set_attr(_attribute_key(), state)
        return state


def _checked(comm: Comm) -> Comm:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be an mpi4py communicator or one of kith.ThreadRanks, not {comm!r}")
    _require_same_mpi()
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("comm was given, but MPI is not running")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise ValueError("comm is null, or an intercommunicator")
    return comm


@functools.cache
def _require_same_mpi() -> None:
    ours, theirs = _core.build_info()["mpi"], sys.modules["mpi4py.MPI"].Get_library_version()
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
