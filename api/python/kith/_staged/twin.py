"""Which calls a framework must see, because it is tracing them or recording their gradients."""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from .._kinds import Array, is_traced
from .._results import Padded, Particles

_Result = TypeVar("_Result")

_MOST_ITEMS = 256  # A longer list is not one of arrays, but of numbers or of points.


class Twin(Protocol):
    """A tree as JAX or PyTorch sees it. A `Tree` may have a twin, or be nothing more than one."""

    @property
    def is_traced(self) -> bool:
        """Whether it can stand for a tree that is not built until a compiled program runs."""

    @property
    def size(self) -> Any: ...

    @property
    def dimensions(self) -> int: ...

    @property
    def dtype(self) -> str: ...

    def takes(self, name: str, parameters: dict[str, Any]) -> bool:
        """Whether this query of a built tree must go through the framework."""

    def query(self, name: str, parameters: dict[str, Any], shape: Callable[[Any, Any], _Result]) -> _Result: ...

    def built(self) -> Any:
        """The `Tree` that it stands for. Raises if there is none."""


def arrays_among(values: Iterable[object]) -> Iterator[Array]:
    """The values, with the items of lists and the members of `Particles` in their places."""
    for value in values:
        if isinstance(value, Particles):
            yield from vars(value).values()
        elif isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
            yield from value
        else:
            yield value


def needs_jax(values: Iterable[object]) -> bool:
    if "jax" not in sys.modules:
        return False
    return any(isinstance(value, Padded) or is_traced(value) for value in arrays_among(values))


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def needs_autograd(values: Iterable[object]) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or not torch.is_grad_enabled():
        return False
    return any(isinstance(value, torch.Tensor) and value.requires_grad for value in arrays_among(values))


def torch_is_compiling() -> bool:
    """Whether torch.compile is reading this code, instead of Python running it."""
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return compiler is not None and hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()


def hidden_from_torch(function: Callable[..., _Result], args: Any, kwargs: dict[str, Any]) -> _Result:
    """Where torch.compile has given up on a function, it tries each that this calls. It must not try Kith's."""
    if "torch._dynamo" not in sys.modules:
        return function(*args, **kwargs)
    result: _Result = _uncompiled_call()(function, args, kwargs)
    return result


@functools.cache
def _uncompiled_call() -> Any:
    return sys.modules["torch"].compiler.disable(lambda function, args, kwargs: function(*args, **kwargs))


class _TorchGraph(threading.local):
    is_open = False
    """Whether this thread is adding a call to a graph of torch.compile, so that tensors may be placeholders."""


torch_graph = _TorchGraph()
