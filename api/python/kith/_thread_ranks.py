"""Ranks that are threads of this process."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from . import _core, _inputs
from ._turns import CommState, ThreadRank

_Result = TypeVar("_Result")


class ThreadRanks:
    """Ranks that are threads of this process, for several GPUs without MPI, and for tests.

    Each item stands for an MPI communicator as one rank sees it, and can be given wherever `comm` is taken. Each must
    be used by a thread of its own, which `run` can start.

    Args:
        count: The number of ranks.

    Example:
        >>> kith.ThreadRanks(2).run(lambda comm: kith.fof(np.split(points, 2)[comm.rank], 2.0, comm=comm))
        [array([0, 0]), array([0, 3])]
    """

    def __init__(self, count: int) -> None:
        count = _inputs.integer(count, "count")
        core, interrupted = _core.ThreadRanks(count), threading.Event()
        self._ranks = [ThreadRank(rank, count, core.comm(rank), interrupted) for rank in range(count)]

    def __len__(self) -> int:
        return len(self._ranks)

    def __getitem__(self, rank: int) -> ThreadRank:
        return self._ranks[rank]

    def __iter__(self) -> Iterator[ThreadRank]:
        return iter(self._ranks)

    def run(self, function: Callable[[ThreadRank], _Result]) -> list[_Result]:
        """Calls `function(comm)` for each rank, in a thread of its own, and gives the results in order of rank.

        Once it has ended on one rank, Kith's calls raise on the others instead of waiting for that one. The first
        exception is raised here. Ctrl-C stops all ranks at their next call to Kith.
        """
        return _Run(self._ranks, function).finish()


class _Run(Generic[_Result]):
    def __init__(self, ranks: list[ThreadRank], function: Callable[[ThreadRank], _Result]) -> None:
        self._ranks, self._function = ranks, function
        self._results: dict[int, _Result] = {}
        self._errors: list[BaseException] = []
        self._started = threading.Barrier(len(ranks))
        self._ended = [threading.Event() for _ in ranks]  # An interrupted Thread.join takes its thread for ended.

    def finish(self) -> list[_Result]:
        try:
            for comm in self._ranks:
                threading.Thread(target=self._serve, args=(comm,), name=f"Kith rank {comm.rank}", daemon=True).start()
        except BaseException:
            self._started.abort()
            raise
        try:
            self._wait()
        except BaseException:
            self._ranks[0]._interrupted.set()
            self._wait()
            self._ranks[0]._interrupted.clear()
            raise
        if self._errors:
            raise self._errors[0]
        return [self._results[comm.rank] for comm in self._ranks]

    def _wait(self) -> None:
        for ended in self._ended:
            ended.wait()

    @contextlib.contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._errors.append(error)

    def _serve(self, comm: ThreadRank) -> None:
        with self._keeping_errors():
            self._started.wait()
            state = CommState.of(comm)
            with self._keeping_errors():
                self._results[comm.rank] = self._function(comm)
            _wait_for_the_others(state)
        self._ended[comm.rank].set()


def _wait_for_the_others(state: CommState) -> None:
    """Fails every call that other ranks still make, until they have all come here."""
    state.turn.core.timeout = math.inf  # They may have work of their own to finish. The next call sets its own limit.
    while True:
        with contextlib.suppress(ValueError):
            state.turn.core.require_same("already left ThreadRanks.run", [])
            return
