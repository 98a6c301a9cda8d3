"""Excel's comparison: numbers at 15 digits, text without case, and numbers < text < logicals."""

import operator
from collections.abc import Callable
from itertools import repeat
from typing import Any, Final

import numpy as np

from pylambda.values.arrays import Array, Floats, Mask, Plane, Shape
from pylambda.values.collation import identities, numbering, places_among, short_keys, sort_key
from pylambda.values.pool import Pool
from pylambda.values.scalars import BLANK, LOGICAL, NUMBER, TEXT, Scalar, kind_of

type Test = Callable[[Any, Any], Any]

TESTS: Final[dict[str, Test]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# Numbers further apart than this, relatively, differ in their first 15 digits.
NEAR: Final = 1.1e-14

_FEW_TEXTS: Final = 100  # up to here, comparing each beats numbering them
_SMALL_POOL: Final = 1000  # up to here, a dict numbers its texts sooner than NumPy
_BOUNDED_BELOW: Final = (operator.lt, operator.ge)  # which a number just below the bound can turn
_BLANK_AS: Final[dict[int, Scalar]] = {NUMBER: 0.0, TEXT: "", LOGICAL: False, BLANK: 0.0}


def round15(number: float) -> float:
    return float(f"{number:.14e}")


def compare_numbers(test: Test, left: float, right: float) -> bool:
    if left != right and abs(left - right) <= NEAR * abs(right):
        left, right = round15(left), round15(right)
    result: bool = test(left, right)
    return result


def compare(test: Test, left: Scalar, right: Scalar) -> bool:
    """Compare two scalars, neither of which is an error or a function."""
    if left is None:
        left = _BLANK_AS[kind_of(right)]
    if right is None:
        right = _BLANK_AS[kind_of(left)]
    if type(left) is float and type(right) is float:
        return compare_numbers(test, left, right)
    if type(left) is str and type(right) is str:
        key = str.lower if _is_equality(test) else sort_key
        return bool(test(key(left), key(right)))
    return bool(test((kind_of(left), left is True), (kind_of(right), right is True)))


def _is_equality(test: Test) -> bool:
    return test is operator.eq or test is operator.ne


def compare_planes(test: Test, left: Floats, right: Floats) -> Mask:
    """`compare_numbers` for planes that broadcast."""
    result: Mask = test(left, right)
    swapped = left.size < right.size
    large, small = (right, left) if swapped else (left, right)
    bound: Any = small.item() if small.size == 1 else small
    margin = abs(bound) * NEAR
    if small.size == 1 and not margin:
        return result
    # Rounding can only make numbers equal, so count whether any that could matter lies that near.
    if _is_equality(test):
        near = np.count_nonzero(large >= bound - margin) - np.count_nonzero(large > bound + margin)
        equal = np.count_nonzero(result)
        if near == (equal if test is operator.eq else result.size - equal):
            return result
    else:
        moved = bound - margin if (test in _BOUNDED_BELOW) != swapped else bound + margin
        other = test(moved, large) if swapped else test(large, moved)
        if np.count_nonzero(other) == np.count_nonzero(result):
            return result
    doubtful = (large >= bound - margin) & (large <= bound + margin) & (large != bound)
    doubtful = np.broadcast_to(doubtful, result.shape)
    sides = [np.broadcast_to(side, doubtful.shape)[doubtful].tolist() for side in (left, right)]
    result[doubtful] = [test(round15(a), round15(b)) for a, b in zip(*sides)]
    return result


def compare_arrays(test: Test, left: Array, right: Array) -> Mask:
    """`compare` for arrays that broadcast. The answer means nothing at errors and functions."""
    if left.kind == right.kind == NUMBER:
        return compare_planes(test, left.data, right.data)
    if left.kind == right.kind == TEXT:
        return _compare_texts(test, left, right)
    left_kinds, right_kinds = left.kinds, right.kinds
    if left.has(BLANK):
        left_kinds = np.where(left_kinds == BLANK, right_kinds, left_kinds)
    if right.has(BLANK):
        right_kinds = np.where(right_kinds == BLANK, left_kinds, right_kinds)
    result = compare_planes(test, left.floats(), right.floats())
    if left.has(TEXT) or right.has(TEXT):
        texts = _compare_texts(test, _text_or_empty(left), _text_or_empty(right))
        result = np.where(left_kinds == TEXT, texts, result)
    return np.where(left_kinds == right_kinds, result, test(left_kinds, right_kinds))


def _text_or_empty(array: Array) -> Array:
    if array.kind == TEXT:
        return array
    if array.pool is None or not array.has(TEXT):
        return Array.of_scalar("")
    return array.cached(_with_empty_text)


def _with_empty_text(array: Array) -> Array:
    array = array.compact()
    assert array.pool is not None
    pool = Pool([*array.pool.texts(), ""])
    return Array(np.where(array.where(TEXT), array.codes(), pool.size - 1), TEXT, pool)


def _compare_texts(test: Test, left: Array, right: Array) -> Mask:
    if right.data.size > 1:
        return _compare_numbered(test, left, right)
    return compare_with_text(test, left, str(right.cell(0))).reshape(_shape_with(left, right))


def compare_with_text(test: Test, texts: Array, text: str) -> Mask:
    assert texts.pool is not None
    if _is_equality(test):
        if texts.pool.size <= min(_SMALL_POOL, 4 * texts.data.size):
            numbers, items = texts.pool.cached(identities)
            return test(items.take(texts.data), numbers.get(text.lower(), -1))  # type: ignore[no-any-return]
        if texts.data.size <= _FEW_TEXTS:
            found = map(test, map(str.lower, texts.cells()), repeat(text.lower()))
            return np.fromiter(found, np.bool_, texts.data.size).reshape(texts.shape)
    return _compare_numbered(test, texts, Array.of_scalar(text))


def _compare_numbered(test: Test, left: Array, right: Array) -> Mask:
    """Compare whole numbers that stand for the texts."""
    if left.pool is not right.pool:
        left, right = worth_indexing(left), worth_indexing(right)
    assert left.pool is not None and right.pool is not None
    ordered = not _is_equality(test)
    if left.pool.size >= right.pool.size:
        left_keys, right_keys = _text_keys(left.pool, right.pool, ordered)
    else:
        right_keys, left_keys = _text_keys(right.pool, left.pool, ordered)
    if right.data.size == 1 and left.pool.size <= left.data.size:
        by_item: Mask = test(left_keys, right_keys[right.data.item()])
        return by_item.take(left.data.reshape(_shape_with(left, right)))
    result: Mask = test(left_keys.take(left.data), right_keys.take(right.data))
    return result


def _shape_with(array: Array, single: Array) -> Shape:
    """The shape to which an array and a single cell broadcast."""
    return single.data.shape[array.data.ndim :] + array.data.shape


def _text_keys(large: Pool, small: Pool, ordered: bool) -> tuple[Plane, Plane]:
    """Numbers for the items of two pools that compare, one pool with the other, as the texts do."""
    if large.size > _SMALL_POOL:
        keys, others = short_keys(large), short_keys(small)
        if keys is not None and others is not None:
            return keys, others
    places, held = places_among(large, small, ordered)
    return numbering(large, ordered), places if held.all() else places - 0.5 * ~held


def worth_indexing(array: Array) -> Array:
    """A few cells of a large pool get a pool of their own; many keep the one that is shared."""
    return array.compact() if array.pool and array.pool.size > 16 * array.data.size else array
