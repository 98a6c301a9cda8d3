"""Work on an array that is done once for each repeated argument or setting."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Final

import numpy as np

from pylambda.functions.registry import declared
from pylambda.values.arrays import Array, Indexes, combine
from pylambda.values.batches import Step, Value, common_lanes, each_distinct
from pylambda.values.coercion import as_array, pool_and_codes
from pylambda.values.context import active
from pylambda.values.limits import reserve
from pylambda.values.pool import Pool
from pylambda.values.ranking import dense, distinct, joined
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, TEXT

_FEW_CELLS: Final = 200
_LANES_FOR_A_CALL: Final = 100  # with fewer, lane by lane is quicker than an array form


def _first_of_each_text(pool: Pool) -> Indexes:
    """For each item, the first that is the same text."""
    firsts: dict[str, int] = {}
    return np.fromiter(map(firsts.setdefault, pool.texts(), range(pool.size)), np.intp, pool.size)


def _numbered(array: Array) -> tuple[Indexes, int]:
    array = array.compact()
    keys = array.data if array.pool is None else array.pool.cached(_first_of_each_text)[array.data]
    codes, values = dense(keys.ravel())
    return codes, len(values)


def _on_distinct(name: str, arguments: list[Value]) -> Value | None:
    values: list[Any] = [each.value() if type(each) is Ref else each for each in arguments]
    arrays = [each for each in values if type(each) is Array]
    if len({each.shape for each in arrays}) != 1 or arrays[0].data.size < _FEW_CELLS:
        return None
    if any(each.kind not in (NUMBER, TEXT) for each in arrays):
        return None
    codes, kept = distinct(joined([*map(_numbered, arrays)])[0])
    if 2 * len(kept) > len(codes):
        return None
    samples = np.empty((len(kept), 1), np.intp)
    samples[codes, 0] = np.arange(len(codes))
    results = declared(name).call(
        [v.rearranged(lambda plane: plane.take(samples)) if type(v) is Array else v for v in values]
    )
    assert type(results) is Array
    return results[codes.reshape(arrays[0].shape), 0].flagged(all(each.scalar for each in arrays))


def once_each(name: str) -> partial[Value | None]:
    """The `shortcut` of a costly function whose arguments, in an array, mostly repeat."""
    return partial(_on_distinct, name)


def _held(call: Step, arguments: list[Value]) -> Value:
    """The result, counted towards the limit on memory while it waits for the others."""
    result = call(arguments)
    if type(result) is Array and active.context is not None:
        active.context.hold(result)
    return result


def for_each_setting(call: Step, arguments: list[Value], positions: Iterable[int]) -> Value | None:
    """Where one of these arguments is a batch of few distinct texts, a call for each of those."""
    for at in positions:
        texts = arguments[at] if at < len(arguments) else None
        if type(texts) is Array and texts.scalar and texts.kind == TEXT:
            pool, codes = pool_and_codes(texts)
            codes = pool.cached(_first_of_each_text).take(codes)
            if np.count_nonzero(np.bincount(codes.ravel())) * _LANES_FOR_A_CALL > codes.size:
                return None
            numbered = Array(codes, TEXT, pool).flagged(True)
            return each_distinct(
                partial(_held, call), [*arguments[:at], numbered, *arguments[at + 1 :]], [at]
            )
    return None


def for_each_cell(call: Step, arguments: list[Value], positions: Iterable[int]) -> Value | None:
    """Where one of these arguments is a list among batched scalars, a call for each cell."""
    arrays = [(at, a) for at, a in enumerate(arguments) if type(a) is Array and not a.scalar]
    if len(arrays) != 1 or arrays[0][0] not in positions or arrays[0][1].lanes:
        return None
    (at, table), lanes = arrays[0], common_lanes(arguments)
    if np.prod(lanes) < _LANES_FOR_A_CALL:
        return None
    reserve((*lanes, *table.shape))
    results = [
        as_array(_held(call, [*arguments[:at], cell, *arguments[at + 1 :]])).broadcast(
            (*lanes, 1, 1)
        )
        for cell in table.cells()
    ]
    return combine(results, lambda planes: np.concatenate(planes, -1).reshape(*lanes, *table.shape))
