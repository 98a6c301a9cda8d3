"""Turning a value into the number, text or logical that a function wants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Floats, Indexes, Mask, Plane, choose, combine
from pylambda.values.batches import Ragged, Value
from pylambda.values.errors import VALUE, ExcelError, Fault, is_missing
from pylambda.values.pool import Pool
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import (
    BLANK,
    ERROR,
    FUNCTION,
    LOGICAL,
    NUMBER,
    OMITTED,
    TEXT,
    Scalar,
    describe,
)
from pylambda.values.small import is_small
from pylambda.values.text_to_number import parse_number, parse_numbers, plain_decimals

_WIDEST_PLAIN_NUMBER = 20
_SMALL_POOL = 256
_FEW_CELLS = 200
_FEW_TEXTS = 24  # up to here, reading each beats NumPy's overhead
_MOST_PLACES = 4  # of the decimals that are spelled all at once


def dereference(value: Value) -> Scalar | Array:
    """A reference's cell or cells, a blank for an omitted argument, and anything else as it is."""
    if type(value) is Ref:
        return value.value()
    if value is OMITTED:
        return None
    if type(value) is Areas:
        return ExcelError(VALUE, "several areas were given where one belongs")
    assert type(value) is not Ragged
    return value  # type: ignore[return-value]


def as_array(value: Value) -> Array:
    """Any value as an array; a scalar, even an error, is 1x1."""
    if type(value) is Array:
        return value
    if type(value) is Ref:
        return value.read()
    return Array.of_scalar(dereference(value))  # type: ignore[arg-type]


def is_single(value: Value) -> bool:
    """Whether this is a scalar or a reference to one cell, rather than an array."""
    if type(value) is Array:
        return value.scalar
    return type(value) is not Ref or value.is_cell


def refusal(value: Scalar, wanted: str) -> ExcelError:
    if type(value) is ExcelError:
        return value
    return ExcelError(VALUE, f"{describe(value)} is not {wanted}")


def to_number(value: Scalar) -> float:
    if type(value) is float:
        return value
    if value is None or type(value) is bool:
        return 1.0 if value else 0.0
    if type(value) is str and (number := parse_number(value)) is not None:
        return number
    raise Fault(refusal(value, "a number"))


def to_text(value: Scalar) -> str:
    if type(value) is str:
        return value
    if type(value) is float:
        return number_to_text(value)
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    if value is None:
        return ""
    raise Fault(refusal(value, "text"))


def to_logical(value: Scalar) -> bool:
    if value is None or type(value) is bool or type(value) is float:
        return bool(value)
    if type(value) is str and value.upper() in ("TRUE", "FALSE"):
        return value.upper() == "TRUE"
    raise Fault(refusal(value, "TRUE or FALSE"))


def number_to_text(number: float) -> str:
    """As `&` spells a number: 15 digits, with an exponent only if it would be too wide without."""
    if number % 1.0 == 0.0 and -1e15 < number < 1e15:
        return str(int(number))
    text = "%.15g" % number  # noqa: UP031 (quicker than `format`)
    if "e" not in text:
        return text
    mantissa, exponent = text.split("e")
    sign, digits, power = "-" * (number < 0), mantissa.lstrip("-").replace(".", ""), int(exponent)
    plain = digits.ljust(power + 1, "0") if power > 0 else "0." + "0" * (-power - 1) + digits
    return sign + plain if len(plain) <= _WIDEST_PLAIN_NUMBER else text.upper()


def attempt(convert: Callable[[Any], Scalar], value: Scalar) -> Scalar:
    """`convert(value)`, or the error that it raises."""
    try:
        return convert(value)
    except Fault as fault:
        return fault.error


def pool_and_codes(texts: Array, reusable: bool = False) -> tuple[Pool, Indexes]:
    """A pool that is cheap to work through, and each text's index into it.

    reusable: the work is cached on the pool, so a larger one that other arrays share will do.
    """
    assert texts.pool is not None
    if not reusable or texts.pool.size > 64 * texts.data.size + _SMALL_POOL:
        texts = texts.compact()
    assert texts.pool is not None
    return texts.pool, texts.data


def map_pooled(array: Array, convert: Callable[[Any], Scalar]) -> Array:
    """`convert` applied once to each item of the pool. Cells outside the pool come out wrong."""
    array = array.compact()
    assert array.pool is not None
    items = array.pool.stored.tolist()
    try:
        results = list(map(convert, items))
    except Fault:
        results = [attempt(convert, item) for item in items]
    return Array.of_cells(results, (len(results),))[array.codes()]


def to_numbers(array: Array, convert: Callable[[Scalar], float] = to_number) -> Array:
    """Numbers and errors only. `convert` decides about blanks and logicals."""
    if array.kind in (NUMBER, ERROR):
        return array
    if array.kind == LOGICAL and convert is to_number:
        return Array(array.floats())
    if array.kind == TEXT:
        return _texts_to_numbers(array)
    if array.kind == FUNCTION:
        return map_pooled(array, to_number)
    result = array
    for kind in (TEXT, FUNCTION):
        if array.has(kind):
            mask = array.where(kind)
            result = _patched(result, mask, to_numbers(array[mask]))
    if convert is to_number:  # blanks and logicals already hold their numbers
        kinds = result.where(ERROR).view(np.uint8) * np.uint8(ERROR)
        return Array.of_planes(result.data, kinds, result.pool)
    for kind, value in ((BLANK, None), (LOGICAL, False), (LOGICAL, True)):
        if array.has(kind):
            mask = array.where(kind) & (array.data == bool(value))
            result = choose(mask, Array.of_scalar(attempt(convert, value)), result)
    return result


def few_numbers(texts: Array) -> Floats | None:
    """The numbers that a small array of text spells, if it all does."""
    if texts.pool is None or texts.kind != TEXT or not is_small(texts, _FEW_TEXTS):
        return None
    numbers = [*map(parse_number, texts.pool.stored.take(texts.data.ravel()).tolist())]
    return None if None in numbers else np.array(numbers).reshape(texts.data.shape)


def _texts_to_numbers(texts: Array) -> Array:
    """Plain decimals are read all at once, and only the rest one by one."""
    if (numbers := few_numbers(texts)) is not None:
        return Array(numbers)
    pool, codes = pool_and_codes(texts, reusable=True)
    numbers = pool.cached(plain_decimals).take(codes)
    if np.count_nonzero(others := np.isnan(numbers)):
        pool, codes = pool_and_codes(texts[others])
        numbers[others] = parse_numbers(pool.texts()).take(codes)
    if not np.count_nonzero(others := np.isnan(numbers)):
        return Array(numbers)
    numbers[others] = 0.0
    return _patched(Array(numbers), others, _refusals(texts[others]))


def _refusals(texts: Array) -> Array:
    """The errors for flat texts that are not numbers. Many share one, which names the first."""
    if texts.data.size < _FEW_CELLS or pool_and_codes(texts)[0].size < _FEW_CELLS:
        return map_pooled(texts, lambda text: refusal(text, "a number"))
    why = f"many texts are not numbers, such as {describe(texts.cell(0))}"
    return Array.of_scalar(ExcelError(VALUE, why))[0]


def _patched(array: Array, mask: Mask, cells: Array) -> Array:
    """`array` with the flat `cells` wherever `mask` holds."""

    def patch(planes: list[Plane]) -> Plane:
        patched = planes[0].astype(np.result_type(*planes))
        patched[mask] = planes[1]
        return patched

    return combine([array, cells], patch)


def to_logicals(array: Array) -> Array:
    """Logicals and errors only."""
    if array.kind == LOGICAL:
        return array
    truth = Array.of_logicals(array.data != 0)
    pooled = array.where(TEXT) | array.where(ERROR) | array.where(FUNCTION) if array.pool else False
    if not np.count_nonzero(pooled):
        return truth
    return choose(np.asarray(pooled), map_pooled(array, to_logical), truth)


def to_texts(array: Array) -> Array:
    """Text and errors only."""
    if array.kind in (TEXT, ERROR):
        return array
    if array.kind == NUMBER:
        return _numbers_to_texts(array.data)
    if array.kind == LOGICAL:
        return Array(array.data.astype(np.intp), TEXT, Pool(["FALSE", "TRUE"]))
    if array.data.size < _FEW_CELLS:
        return Array.of_cells([attempt(to_text, cell) for cell in array.cells()], array.shape)
    texts = Array.filled("", array.shape)
    for kind in (NUMBER, TEXT, LOGICAL, ERROR, FUNCTION):
        if array.has(kind):
            cells = array[(mask := array.where(kind))]
            spelled = map_pooled(cells, to_text) if kind == FUNCTION else to_texts(cells)
            texts = _patched(texts, mask, spelled)
    return texts


def _numbers_to_texts(numbers: Floats) -> Array:
    low, high = numbers.min(), numbers.max()
    if max(-low, high) >= 1e15 or np.count_nonzero(numbers != np.trunc(numbers)):
        if (decimals := _short_decimals(numbers)) is not None:
            return Array.of_texts(decimals)
        texts = list(map(number_to_text, numbers.ravel().tolist()))
    elif high - low < numbers.size:  # spell each value of a narrow range once
        spelled = list(map(str, range(int(low), int(high) + 1)))
        return Array((numbers - low).astype(np.intp), TEXT, Pool(spelled))
    else:
        texts = list(map(str, numbers.astype(np.int64).ravel().tolist()))
    return Array(np.arange(numbers.size).reshape(numbers.shape), TEXT, Pool(texts))


def _short_decimals(numbers: Floats) -> Plane | None:
    """Many numbers as fixed-width strings, if all have few decimal places, as amounts do."""
    sizes, scale = np.abs(numbers).ravel(), 10**_MOST_PLACES
    if len(sizes) < _FEW_CELLS or sizes.max() >= 1e15 / scale:
        return None
    rest = np.rint(sizes * scale).astype(np.int64)
    if np.count_nonzero(rest / scale != sizes):
        return None
    point = len(str(rest.max() // scale)) + 1
    points = np.empty((point + 1 + _MOST_PLACES, len(sizes)), np.uint32)
    unsigned = numbers.ravel() < 0
    for at in reversed(range(len(points))):
        if at == point:
            points[at] = ord(".")
            continue
        higher = rest // 10
        points[at] = rest - higher * 10 + ord("0")
        if at < point - 1:  # in front of the first digit come any sign and then spaces
            ahead = rest == 0
            points[at, ahead] = np.where(unsigned[ahead], ord("-"), ord(" "))
            unsigned &= ~ahead
        rest = higher
    strings = np.ascontiguousarray(points.T).view(f"U{len(points)}").reshape(numbers.shape)
    stripped: Plane = np.strings.strip(np.strings.rstrip(strings, "0"), " .")
    return stripped


def errors_of(array: Array) -> Mask | None:
    """Which cells are errors, or None if none is."""
    if array.pool is None or not array.has(ERROR):
        return None
    return array.where(ERROR)


def where_missing(array: Array) -> Mask:
    """Which cells are #N/A."""
    mask = array.where(ERROR)
    if array.pool is None or not np.count_nonzero(mask):
        return mask
    if array.pool.size <= _FEW_TEXTS and all(map(is_missing, array.pool.stored.tolist())):
        return mask
    mask[mask.copy()] = map_pooled(array[mask], is_missing).data
    return mask
