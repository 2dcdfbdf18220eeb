"""Arrays on their way to the owners of their points, or back. Their bits travel, in a type that `_core` has."""

import math
import pickle
import zlib
from collections.abc import Sequence
from typing import Any

from . import _core, _inputs, _units
from ._kinds import Array, adopt
from ._shapes import Arrays
from ._turns import Turn

_CORE_DTYPES = ("float32", "float64", "int32", "int64", "int8", "uint8", "int16", "uint16")


class _Traveller:
    """One array, and what it takes to give its rows the same form on another rank."""

    def __init__(self, value: Array, name: str) -> None:
        self.value, self.name = value, name
        self.kind, self.array = adopt(_units.strip(value, name))
        shape = tuple(self.array.shape)
        self.width = _inputs.row_width(shape, name)
        self.rows, self.trailing = shape[0], shape[1:]
        self.dtype = self.kind.exact_dtype(self.array)

    def fingerprint(self) -> int:
        return zlib.crc32(str(self.dtype).encode())

    def take_dtype(self, dtype: Any) -> None:
        """An array with no rows takes the type that the other ranks give."""
        if self.rows == 0:
            self.array, self.dtype = self.kind.empty((0, *self.trailing), dtype), dtype

    def export(self, stream: int) -> object:
        size, width = self.array.itemsize, self.width
        if size == 0 or getattr(self.dtype, "hasobject", False):
            raise TypeError(f"{self.name} must hold values of a fixed size, not {self.dtype}")
        table = self.array.reshape(self.rows, width)
        table = self.kind.with_adjacent_columns(table) if self.rows > 0 else table
        if str(self.dtype) not in _CORE_DTYPES:
            word = math.gcd(size, 4)
            carrier, shape = f"int{8 * word}", (self.rows, width * size // word)
            table = self.kind.view(table, carrier) if self.rows > 0 else self.kind.empty(shape, carrier)
        return self.kind.export(table, stream)

    def arrive(self, result: _core.Array) -> Array:
        shape = (result.rows, *self.trailing)
        if result.rows == 0:
            moved = self.kind.empty(shape, self.dtype)
        elif str(self.dtype) in _CORE_DTYPES:
            moved = self.kind.wrap(result, shape)
        else:
            moved = self.kind.view(self.kind.table(result), self.dtype).reshape(shape)
        return _units.restore(moved, self.value)


class Move:
    """The arguments of `to_owners` or `to_callers`, which `_core` asks for as it does for `Arguments`."""

    def __init__(self, arrays: Sequence[Array], stream: int, turn: Turn) -> None:
        self.values = {"fields": arrays}
        self._travellers = [_Traveller(value, f"array {number}") for number, value in enumerate(arrays)]
        self._stream, self._turn = stream, turn
        if turn.core.ranks > 1:
            self._agree_on_types()

    def fields(self, name: str) -> list[object]:
        return [traveller.export(self._stream) for traveller in self._travellers]

    def compare_ranks(self) -> None:
        """They have met already, since an array with no rows cannot be exported until its type is known."""

    def results(self, arrays: Arrays) -> tuple[Array, ...]:
        return tuple(traveller.arrive(arrays[f"field{number}"]) for number, traveller in enumerate(self._travellers))

    def _agree_on_types(self) -> None:
        votes: dict[str, int | None] = {}
        for each in self._travellers:
            votes[f"the dtype of {each.name}"] = each.fingerprint() if each.rows > 0 else None
            votes[f"the unit of {each.name}"] = _units.fingerprint(each.value)
        shapes = f" of rows with the shapes {[each.trailing for each in self._travellers]}"
        dtypes = zlib.crc32(repr([each.fingerprint() for each in self._travellers]).encode())
        _, (highest, lowest_negated) = self._turn.agree(votes, shapes, [dtypes, -dtypes])
        if highest == -lowest_negated:
            return
        mine = pickle.dumps([(each.rows > 0, each.dtype) for each in self._travellers])
        offers = [pickle.loads(bytes.fromhex(theirs)) for theirs in self._turn.core.gather(mine.hex())]
        for each, offered in zip(self._travellers, zip(*offers)):
            each.take_dtype(max(offered, key=lambda offer: offer[0])[1])  # that of the first rank with rows
