"""Calling a function of single values once for each distinct set of arguments."""

from functools import partial
from typing import Any, Final

import numpy as np

from pylambda.functions.registry import declared
from pylambda.functions.text.lanes import first_of_each_text
from pylambda.values.arrays import Array, Indexes
from pylambda.values.batches import Value
from pylambda.values.ranking import dense, distinct, joined
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, TEXT

_FEW_CELLS: Final = 200


def _numbered(array: Array) -> tuple[Indexes, int]:
    array = array.compact()
    keys = array.data if array.pool is None else array.pool.cached(first_of_each_text)[array.data]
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


def once_each(name: str) -> "partial[Value | None]":
    """The `shortcut` of a costly function whose arguments, in an array, mostly repeat."""
    return partial(_on_distinct, name)
