"""Makes every rank start its collective calls in the order of the program.

XLA starts calls that do not depend on each other in any order, and on the CPU that order differs between devices. JAX's
remedy is an *ordered effect*, which passes a token from each such call to the next. JAX has no public way to define
one, so this is the only module that uses its internals, and only calls on several ranks load it.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax._src import core, dispatch, effects
from jax.interpreters import mlir


class _Collective(effects.Effect):  # type: ignore[misc]
    def __str__(self) -> str:
        return "KithCollective"


EFFECT = _Collective()

for _kind in (
    "ordered",
    "shardable_ordered",
    "lowerable",
    "control_flow_allowed",
    "custom_derivatives_allowed",
    "remat_allowed",
):
    getattr(effects, f"{_kind}_effects").add_type(_Collective)


def lower_in_order(call: Callable[..., Any], context: Any, operands: Sequence[Any], types: Sequence[Any]) -> list[Any]:
    """Lowers a custom call with the token as its last operand, and as a result after those of these `types`."""
    with_token = context.replace(
        avals_in=[*context.avals_in, core.abstract_token], avals_out=[*types, core.abstract_token]
    )
    *results, token = call(with_token, *operands, context.tokens_in.get(EFFECT))
    context.set_tokens_out(context.tokens_in.update_tokens(mlir.TokenSet({EFFECT: token})))
    return list(results)


_next_token = dispatch.RuntimeTokenSet.get_token_input


def _token_after_any_failure(tokens: Any, effect: Any, devices: Any) -> Any:
    """JAX hands each program's token to the next, so after one bad input all later programs would fail with its error.

    Kith's programs instead wait for the one before, however that ends, and start with a new token.
    """
    if effect is EFFECT and EFFECT in tokens.current_tokens:
        with contextlib.suppress(jax.errors.JaxRuntimeError, ValueError):
            tokens.current_tokens.pop(EFFECT).block_until_ready()
    return _next_token(tokens, effect, devices)


dispatch.RuntimeTokenSet.get_token_input = _token_after_any_failure
